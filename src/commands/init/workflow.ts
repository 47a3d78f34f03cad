// The GitHub workflow that `init` and `import` write: the example's, filled in for this repository and installation.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { dump } from 'js-yaml';
import example from '../../../examples/workflows/plan-and-apply.yml?raw';
import { findCommit, gitIn } from '../../clients/git/git.ts';
import { ancestors, isInside, pathExists, sourcePath } from '../../lib/paths.ts';
import type { Runtime } from '../../model/runtime.ts';
import { OPTIONS, type Options } from '../../options/table.ts';

const WORKFLOW = '.github/workflows/chartsync.yml';
const REMOTE_TIMEOUT_MS = 10_000;

export type WorkflowOptions = Partial<Pick<Options, 'namespace' | 'owner' | 'chartServer'>>;

/** The root of the repository that holds `folder`, or that will once it is a git repository. */
export function findRoot({ cwd }: Runtime, folder: string): string {
  return ancestors(folder).find((each) => existsSync(join(each, '.git'))) ?? (isInside(cwd, folder) ? cwd : folder);
}

/** The remote knows best: a checkout has `origin/HEAD` only if it was cloned, and keeps it after a rename. */
async function findDefaultBranch(runtime: Runtime, root: string): Promise<string> {
  if (!existsSync(join(root, '.git'))) return 'main';
  const git = gitIn(runtime, root);
  const orNothing = () => void runtime.stopping.throwIfAborted();
  const ask = async (pattern: RegExp, ...args: string[]) =>
    pattern.exec((await git(args, { timeoutMs: REMOTE_TIMEOUT_MS }).catch(orNothing)) ?? '')?.[1];
  const named =
    (await ask(/^ref: refs\/heads\/(.+)\tHEAD$/m, 'ls-remote', '--symref', 'origin', 'HEAD')) ??
    (await ask(/^refs\/remotes\/origin\/(.+)/, 'symbolic-ref', 'refs/remotes/origin/HEAD'));
  if (named) return named;
  for (const prefix of ['refs/remotes/origin/', 'refs/heads/']) {
    for (const name of ['main', 'master']) if (await findCommit(git, prefix + name).catch(orNothing)) return name;
  }
  // The first branch that is pushed to an empty repository becomes its default one.
  return (await ask(/^refs\/heads\/(.+)/, 'symbolic-ref', 'HEAD')) ?? 'main';
}

/** As YAML on one line. GitHub would evaluate what follows `${{`. */
function literal(value: string | string[]): string {
  const escaped = typeof value === 'string' ? value.replace(/\$\{\{/g, (start) => `${start} '${start}' }}`) : value;
  return dump(escaped, { flowLevel: 0, lineWidth: -1 }).trimEnd();
}

function fillIn(branch: string, inputs: Record<string, string | false | undefined>): string {
  const lines = Object.entries(inputs).flatMap(([name, value]) => (value ? `${name}: ${literal(value)}` : []));
  return (
    example
      // In a branch filter, + and ! have a meaning of their own.
      .replace('branches: [main]', () => `branches: ${literal([branch.replace(/[+!]/g, '\\$&')])}`)
      .replace('limit it to main', () => `limit it to ${branch}`)
      .replace(/^( +)kubeconfig: .*\n/gm, (line, indent) => line + lines.map((input) => `${indent}${input}\n`).join(''))
  );
}

/** The workflow for the charts below `folder`, by its path from the working directory. None if one is there already. */
export async function workflowFiles(
  runtime: Runtime,
  folder: string,
  { namespace, owner, chartServer }: WorkflowOptions,
): Promise<Map<string, string>> {
  const root = findRoot(runtime, folder);
  // GitHub reads workflows at the repository's root only.
  const file = sourcePath(runtime.cwd, join(root, WORKFLOW));
  if (pathExists(join(root, WORKFLOW))) {
    runtime.log.info(`${file} exists and is left as it is`);
    return new Map();
  }
  const text = fillIn(await findDefaultBranch(runtime, root), {
    path: folder !== root && sourcePath(root, folder),
    namespace: namespace !== OPTIONS.namespace.default && namespace,
    owner,
    'chart-server': chartServer,
  });
  return new Map([[file, text]]);
}
