// What teams script today, with Helm and kubectl.
import { join } from 'node:path';
import pLimit from 'p-limit';
import { tempDir } from '../support/files.js';
import { output } from '../support/process.js';
import { tools } from '../support/tools.js';

/** `plan` and `publish` for the charts `names` of the repository `dir`. */
export function scriptFor(site, dir, names) {
  const { registry, helmRepo } = site;
  const login = ['--ca-file', registry.caFile, '--username', registry.username, '--password', registry.password];
  const env = { HOME: tempDir('home') };
  const items = names.map((name) => ({
    apiVersion: 'application.epinio.io/v1',
    kind: 'AppChart',
    metadata: { name },
    spec: { description: name, helmRepo, helmChart: `${name}:1.0.0` },
  }));
  const kubectl = (verb) =>
    output(tools.kubectl, [verb, '--server-side', '--kubeconfig', site.kubeconfig, '-n', site.namespace, '-f', '-'], {
      env,
      input: JSON.stringify({ apiVersion: 'v1', kind: 'List', items }),
    });

  async function packageThen(helmArgsOf) {
    const cwd = tempDir('packages');
    await output(tools.helm4, ['package', ...names.map((name) => join(dir, 'charts', name))], { cwd, env });
    await pLimit(4).map(names, (name) => output(tools.helm4, [...helmArgsOf(name), ...login], { cwd, env }));
  }

  return {
    async publish() {
      await packageThen((name) => ['push', `${name}-1.0.0.tgz`, helmRepo]);
      await kubectl('apply');
    },
    async plan() {
      await packageThen((name) => ['pull', `${helmRepo}/${name}`, '--version', '1.0.0']);
      await kubectl('diff');
    },
  };
}
