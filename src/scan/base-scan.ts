import { existsSync } from 'node:fs';
import { join, relative } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { RemoteCharts } from '../clients/chart-hosts/remote-charts.ts';
import { isInside } from '../lib/paths.ts';
import type { DeclaredAppChart } from '../model/appchart.ts';
import type { BaseScan } from '../model/base-revision.ts';
import { problemsOf } from '../model/problem.ts';
import type { Repository } from '../model/repository.ts';
import { readConfig } from '../options/config.ts';
import { withDefaults } from '../options/parse.ts';
import type { Options } from '../options/table.ts';
import { locateRepository } from './repository.ts';
import { scan } from './scan.ts';

/** The base's own `chartsync.yaml` takes the place of the work tree's. What overrode that one overrides this one. */
function optionsAtBase(options: Options, current: Repository, base: Repository): Options {
  const configured = withDefaults(readConfig(current));
  const overrides = Object.entries(options).filter(
    ([key, value]) => !isDeepStrictEqual(value, configured[key as keyof Options]),
  );
  return withDefaults(readConfig(base), Object.fromEntries(overrides), { allowEmpty: true });
}

async function scanCopy(root: string, current: Repository, options: Options, remote: RemoteCharts) {
  const directory = join(root, relative(current.root, current.directory));
  if (!existsSync(directory)) return { appCharts: [], problems: [] };
  try {
    const base = { ...locateRepository(directory, root, { root }), name: current.name };
    return await scan(base, optionsAtBase(options, current, base), remote);
  } catch (thrown) {
    return { appCharts: [], problems: problemsOf(thrown, 'base') };
  }
}

/** Scans `root`, a copy of the repository's root at the base. Its errors are not the current change's to answer for. */
export async function scanBase(
  root: string,
  current: Repository,
  options: Options,
  remote: RemoteCharts,
): Promise<BaseScan> {
  const { appCharts, problems } = await scanCopy(root, current, options, remote);
  const errors = problems.filter(({ severity }) => severity === 'error');
  if (errors.length === 0) return { appCharts, errors, unknown: [] };

  const now = (await scan(current, options, remote)).appCharts;
  const namesNow = new Set(now.map(({ name }) => name));
  const sound = appCharts.filter(({ name, source, chart }) => {
    // A chart whose spec does not parse looks like one that has none, and gets its folder's name.
    if (source === chart?.directory && !namesNow.has(name)) return false;
    return !errors.some(({ file }) => file && (file === source || (chart && isInside(chart.directory, file))));
  });
  const soundNames = new Set(sound.map(({ name }) => name));
  const mayHaveMoved = errors.some(({ file }) => file && !existsSync(join(current.root, file)));
  const mayHaveExisted = ({ source, chart }: DeclaredAppChart) =>
    mayHaveMoved || [source, chart?.directory].some((path) => path && existsSync(join(root, path)));
  const unknown = now.filter((declared) => !soundNames.has(declared.name) && mayHaveExisted(declared));
  return { appCharts: sound, errors, unknown };
}
