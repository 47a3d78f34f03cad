import { mkdtemp, realpath, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, relative, resolve } from 'node:path';
import { openRemoteCharts } from '../../clients/chart-hosts/remote-charts.ts';
import { findCommit, gitIn } from '../../clients/git/git.ts';
import { isInside } from '../../lib/paths.ts';
import { BUNDLED_REGISTRY } from '../../model/location.ts';
import { messageOf, UserError } from '../../model/problem.ts';
import type { Repository } from '../../model/repository.ts';
import type { Runtime } from '../../model/runtime.ts';
import type { Target } from '../../model/target.ts';
import type { Options } from '../../options/table.ts';
import { type BaseScan, scanBase } from '../../scan/base-scan.ts';
import { extract } from '../../scan/extract-commit.ts';
import { readOrigin } from '../../scan/origin.ts';
import { installationOf } from './installation.ts';

async function locateBase(runtime: Runtime, { directory }: Repository, ref: string) {
  const git = gitIn(runtime, directory);
  const wayUp = await git(['rev-parse', '--show-cdup']).catch((thrown) => {
    throw new UserError(`--base needs git and a git checkout: ${messageOf(thrown)}`);
  });
  const commit = await findCommit(git, ref);
  if (commit) return { workTree: resolve(directory, wayUp.trim()), commit };
  throw new UserError(`--base: there is no commit "${ref}" in this checkout; correct it, or fetch it first`);
}

async function readOnly(): Promise<never> {
  throw new UserError('a git revision cannot be written to; --base is for plan');
}

/** The repository at `options.base`, as if that had been applied. */
export async function openRevisionTarget(runtime: Runtime, options: Options, repository: Repository): Promise<Target> {
  const { workTree, commit } = await locateBase(runtime, repository, options.base ?? '');
  const owner = options.owner || (await readOrigin(repository, runtime)).owner;
  const registry = options.registry?.replace(/\/+$/, '') ?? BUNDLED_REGISTRY;
  const remote = openRemoteCharts(runtime, options);
  const scratch = await mkdtemp(join(await realpath(runtime.env.RUNNER_TEMP || tmpdir()), 'chartsync-base-'));
  let base: BaseScan | undefined;

  async function readBase(): Promise<BaseScan> {
    // --root may lie above the checkout, or inside it.
    const top = isInside(workTree, repository.root) ? workTree : repository.root;
    const copyOf = (path: string) => join(scratch, 'files', relative(top, path));
    await extract(runtime, { workTree, commit, destination: copyOf(workTree) }, scratch);
    return scanBase(copyOf(repository.root), repository, options, remote);
  }

  function chartAt(name: string, version: string) {
    const chart = base?.appCharts.find((declared) => declared.name === name)?.chart;
    return chart?.metadata.version === version ? chart : undefined;
  }

  return {
    name: { kind: 'revision', name: `the repository at ${commit.slice(0, 7)}` },
    async observe() {
      base ??= await readBase();
      return installationOf(base, { owner, commit, registry });
    },
    async inspect(name, version) {
      const chart = chartAt(name, version);
      return chart ? { state: 'present', digest: chart.digest } : { state: 'absent' };
    },
    pull: async (name, version) => chartAt(name, version)?.load(),
    usersOf: async () => [],
    put: readOnly,
    remove: readOnly,
    async close() {
      await Promise.all([remote.close(), rm(scratch, { recursive: true, force: true })]);
    },
  };
}
