import { dump } from 'js-yaml';
import { apply } from '../../src/commands/apply.ts';
import { plan } from '../../src/commands/plan.ts';
import { gitRepo } from './git.js';
import { testRuntime } from './runtime.js';

export const OWNER = 'git.example.com/acme/charts';

/** The files of a small chart in `charts/NAME`, for `writeTree`. `files` are named from the chart's root. */
export function smallChart(name, version = '1.0.0', files = {}) {
  const all = {
    'Chart.yaml': `apiVersion: v2\nname: ${name}\nversion: ${version}\ndescription: About ${name}\n`,
    'templates/note.yaml': 'apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: note\ndata:\n  text: first\n',
    ...files,
  };
  return Object.fromEntries(Object.entries(all).map(([path, content]) => [`charts/${name}/${path}`, content]));
}

export function specText(name, spec = {}, metadata = {}) {
  return dump({ apiVersion: 'application.epinio.io/v1', kind: 'AppChart', metadata: { name, ...metadata }, spec });
}

/** `{ web: 'create' }` */
export function actionsOf({ changes }) {
  return Object.fromEntries(changes.map(({ name, action }) => [name, action]));
}

export function changeOf({ changes }, name) {
  return changes.find((change) => change.name === name);
}

/**
 * A git repository, with `plan` and `apply` that run the core in this process, with no rendering and no probes.
 * They take more options, among them `path`. `apply` takes uncommitted changes, unless it is given `allowDirty: false`.
 */
export async function syncedRepo(files, targetOptions, repoOptions) {
  const repo = await gitRepo(files, repoOptions);
  const runWith =
    (command) =>
    ({ path = '.', ...options } = {}) =>
      command({
        path,
        options: { noRender: true, offline: true, allowDirty: true, ...targetOptions, ...options },
        runtime: testRuntime({ cwd: repo.dir }),
      });
  return { ...repo, plan: runWith(plan), apply: runWith(apply) };
}
