// Scans the repository as another commit has it, and finds that commit for `--base`.

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { findCommit, type Git, gitIn } from '../clients/git/git.ts';
import { findMergeBase, readCommit } from '../clients/git/history.ts';
import { isInside } from '../lib/paths.ts';
import type { DeclaredAppChart } from '../model/appchart.ts';
import type { BaseRevision, BaseScan } from '../model/desired.ts';
import { problemsOf, UserError, withWayOut } from '../model/problem.ts';
import type { Repository } from '../model/repository.ts';
import type { Runtime } from '../model/runtime.ts';
import { configure } from '../options/config.ts';
import type { Options } from '../options/table.ts';
import type { WorkTree } from '../repository/work-tree.ts';
import { readOrigin } from './origin.ts';
import { type ScanContext, scanEnvironment } from './pinned.ts';
import type { Scan } from './scan.ts';
import { walk } from './walk.ts';

/** The base's own `chartsync.yaml` takes the place of the work tree's. What overrode that one overrides this one. */
function configureBase({ repository, options }: ScanContext, base: Repository) {
  const configured = configure(repository, { env: options.env }).options;
  const overrides = Object.entries(options).filter(
    ([key, value]) => !isDeepStrictEqual(value, configured[key as keyof Options]),
  );
  return configure(base, { ...Object.fromEntries(overrides), env: options.env, allowEmpty: true });
}

/** Scans what `current` scans, as a commit has it. */
export async function scanCommit(
  atCommit: Repository,
  current: ScanContext,
): Promise<Pick<Scan, 'appCharts' | 'problems'>> {
  const nothing = { appCharts: [], problems: [] };
  const { directory, scope } = current.repository;
  if (atCommit.files.kindOf(directory) !== 'folder') return nothing;
  // Throws if git cannot read the commit, which must not pass for an error in its files.
  walk({ ...atCommit, directory, scope }, current.options.ignore);
  try {
    const base = configureBase(current, { ...atCommit, directory, scope });
    const { environments } = base.repository;
    // A base from before there were environments stands for each of them. One that has others lacks this one.
    if (base.options.env && environments && !environments.byName.has(base.options.env)) return nothing;
    return await scanEnvironment({ ...current, ...base });
  } catch (thrown) {
    return { ...nothing, problems: problemsOf(thrown, 'base') };
  }
}

/** Scans the repository at the base. Its errors do not fail the current change. */
async function scanBase(base: Repository, current: ScanContext): Promise<BaseScan> {
  const { appCharts, problems } = await scanCommit(base, current);
  const errors = problems.filter(({ severity }) => severity === 'error');
  if (errors.length === 0) return { appCharts, errors, unknown: [] };

  const now = (await scanEnvironment(current)).appCharts;
  const namesNow = new Set(now.map(({ name }) => name));
  const readable = appCharts.filter(({ name, source, chart }) => {
    // A chart whose spec does not parse looks like one that has none, and gets its folder's name.
    if (source === chart?.directory && !namesNow.has(name)) return false;
    return !errors.some(({ file }) => file && (file === source || (chart && isInside(chart.directory, file))));
  });
  const readableNames = new Set(readable.map(({ name }) => name));
  const mayHaveMoved = errors.some(({ file }) => file && !existsSync(join(current.repository.root, file)));
  const mayHaveExisted = ({ source, chart }: DeclaredAppChart) =>
    mayHaveMoved || [source, chart?.directory].some((path) => path && base.files.kindOf(join(base.root, path)));
  const unknown = now.filter((declared) => !readableNames.has(declared.name) && mayHaveExisted(declared));
  return { appCharts: readable, errors, unknown };
}

type BaseRun = ScanContext & { runtime: Runtime; workTree?: WorkTree };

export interface Base {
  /** Where this branch left `--base`, so that what came after is the branch's own. */
  commit: string;
  repository: Repository;
  /** What `--base` names. */
  tip: string;
  atTip: Repository;
}

/** Undefined when the two have no commit in common that this clone holds. */
async function findFork(git: Git, tip: string): Promise<string | undefined> {
  // A shallow clone of a pull request's merge commit cannot follow it to its parents.
  const head = await readCommit(git, 'HEAD');
  if (!head || head.parents.includes(tip)) return tip;
  // In the middle of a merge, the work tree holds the other side too.
  const merging = await findCommit(git, 'MERGE_HEAD');
  return findMergeBase(git, tip, head.id, ...(merging ? [merging] : []));
}

/** What a sparse checkout leaves out of the work tree is left out of the base too. */
export async function findBase(run: BaseRun): Promise<Base> {
  const { runtime, repository, options, commits, workTree } = run;
  if (!repository.gitFolder) throw new UserError('--base needs git and a git checkout: this folder is not in one');
  const git = gitIn(runtime, repository.gitFolder);
  const tip = await findCommit(git, options.base ?? '');
  if (!tip) {
    throw new UserError(
      `--base: there is no commit "${options.base}" in this checkout`,
      'correct it, or fetch it first',
    );
  }
  const fork = await findFork(git, tip);
  if (!fork) {
    const fact = `this clone does not show where the branch left ${options.base}, so what that has gained since counts as undone`;
    runtime.log.warn(withWayOut(fact, 'in a shallow clone, fetch the history'));
  }
  const commit = fork ?? tip;
  const absent = workTree?.notCheckedOut().files;
  const open = (id: string) => commits.openPart(id, absent?.size ? (path) => absent.has(path) : undefined);
  return { commit, repository: open(commit), tip, atTip: open(tip) };
}

export async function openBase(run: BaseRun): Promise<BaseRevision> {
  const { commit, repository } = await findBase(run);
  const owner = run.options.owner || (await readOrigin(run)).owner;
  return { commit, owner, scan: () => scanBase(repository, run) };
}
