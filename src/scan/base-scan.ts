import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { isInside } from '../lib/paths.ts';
import type { DeclaredAppChart } from '../model/appchart.ts';
import type { BaseScan } from '../model/desired.ts';
import { problemsOf } from '../model/problem.ts';
import type { Repository } from '../model/repository.ts';
import { configure } from '../options/config.ts';
import type { Options } from '../options/table.ts';
import { type Scanning, scanEnvironment } from './pinned.ts';
import type { Scan } from './scan.ts';
import { walk } from './walk.ts';

/** The base's own `chartsync.yaml` takes the place of the work tree's. What overrode that one overrides this one. */
function configureBase({ repository, options }: Scanning, base: Repository) {
  const configured = configure(repository, { env: options.env }).options;
  const overrides = Object.entries(options).filter(
    ([key, value]) => !isDeepStrictEqual(value, configured[key as keyof Options]),
  );
  return configure(base, { ...Object.fromEntries(overrides), env: options.env, allowEmpty: true });
}

/** Scans what `current` scans, as a commit has it. */
export async function scanCommit(
  atCommit: Repository,
  current: Scanning,
): Promise<Pick<Scan, 'appCharts' | 'problems'>> {
  const nothing = { appCharts: [], problems: [] };
  const { directory, scope } = current.repository;
  if (atCommit.files.kindOf(directory) !== 'folder') return nothing;
  // A commit that cannot be read is no error of that commit.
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

/** Scans the repository at the base. Its errors are not the current change's to answer for. */
export async function scanBase(base: Repository, current: Scanning): Promise<BaseScan> {
  const { appCharts, problems } = await scanCommit(base, current);
  const errors = problems.filter(({ severity }) => severity === 'error');
  if (errors.length === 0) return { appCharts, errors, unknown: [] };

  const now = (await scanEnvironment(current)).appCharts;
  const namesNow = new Set(now.map(({ name }) => name));
  const sound = appCharts.filter(({ name, source, chart }) => {
    // A chart whose spec does not parse looks like one that has none, and gets its folder's name.
    if (source === chart?.directory && !namesNow.has(name)) return false;
    return !errors.some(({ file }) => file && (file === source || (chart && isInside(chart.directory, file))));
  });
  const soundNames = new Set(sound.map(({ name }) => name));
  const mayHaveMoved = errors.some(({ file }) => file && !existsSync(join(current.repository.root, file)));
  const mayHaveExisted = ({ source, chart }: DeclaredAppChart) =>
    mayHaveMoved || [source, chart?.directory].some((path) => path && base.files.kindOf(join(base.root, path)));
  const unknown = now.filter((declared) => !soundNames.has(declared.name) && mayHaveExisted(declared));
  return { appCharts: sound, errors, unknown };
}
