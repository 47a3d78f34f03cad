import { lstatSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join, posix } from 'node:path';
import { chartDigest } from '../../chart/digest.ts';
import { writeChart } from '../../chart/write.ts';
import { isAppChartName, type LiveAppChart } from '../../model/appchart.ts';
import type { Chart } from '../../model/chart.ts';
import { isPushed, repositoryOf, splitChartReference } from '../../model/location.ts';
import { canonicalOwner } from '../../model/owner.ts';
import { UserError } from '../../model/problem.ts';
import type { Installation, Target } from '../../model/target.ts';
import { externalLayout, type Layout, pushedLayout, versionOf } from './layout.ts';
import { specText } from './spec-text.ts';

export interface Importing {
  root: string;
  target: Target;
  registry: Installation['registry'];
  /** By the AppChart's name. */
  stems: ReadonlyMap<string, string>;
}

export interface Written {
  path: string;
  /** Of the chart, if one was written. */
  digest?: string;
  warnings: string[];
}

function isTaken(path: string): boolean {
  return lstatSync(path, { throwIfNoEntry: false }) !== undefined;
}

function warningsAbout({ marks, spec }: LiveAppChart, isPushedChart: boolean, chart: Chart | undefined): string[] {
  const { version } = splitChartReference(spec.helmChart);
  return [
    marks?.owner && `it belongs to ${canonicalOwner(marks.owner)}; from another repository, --adopt takes it over`,
    Object.keys(spec.values).length > 0 && 'its values are in the file in clear; look for secrets before you commit',
    isPushedChart &&
      !chart &&
      "Epinio's API cannot download charts, so the spec only points at the stored one; import with a kubeconfig to get its files",
    chart &&
      chart.metadata.version !== version &&
      `the chart stored as ${version} says that it is ${chart.metadata.version}, and will be pushed as that`,
    [...(chart?.files.keys() ?? [])].some((path) => posix.basename(path) === '.gitignore') &&
      'the chart has a .gitignore, which may hide some of its files; add the folder with git add --force',
  ].filter((warning): warning is string => Boolean(warning));
}

async function download(target: Target, { name, spec }: LiveAppChart): Promise<Chart> {
  const { version } = splitChartReference(spec.helmChart);
  if (!version) throw new UserError('its helmChart names no version; add the one that its apps use, as NAME:VERSION');
  const chart = await target.pull(name, version);
  if (chart) return chart;
  throw new UserError(
    `the registry holds no readable chart ${version} for it; push that again, or delete the AppChart`,
  );
}

async function write(root: string, { path, specFile, chartFolder }: Layout, text: string, chart?: Chart) {
  try {
    if (chart && chartFolder) await writeChart(chart, join(root, chartFolder));
    mkdirSync(dirname(join(root, specFile)), { recursive: true });
    writeFileSync(join(root, specFile), text, { flag: 'wx' });
  } catch (thrown) {
    // Half a chart would be scanned as a whole one.
    if (chart) rmSync(join(root, path), { recursive: true, force: true });
    throw thrown;
  }
}

/** Writes all of one AppChart, or nothing. */
export async function importOne({ root, target, registry, stems }: Importing, live: LiveAppChart): Promise<Written> {
  const { name, spec } = live;
  if (!isAppChartName(name)) throw new UserError('that is not the name of an AppChart');
  if (!spec.helmChart) throw new UserError('it has no helmChart, so no app can use it; give it one, or delete it');
  if ('unknown' in registry && splitChartReference(spec.helmChart).chart === repositoryOf(name)) {
    throw new UserError(registry.unknown);
  }
  const pushed = 'url' in registry && isPushed(registry.url, name, spec);
  const chart = pushed && target.name.kind !== 'epinio' ? await download(target, live) : undefined;

  const stem = stems.get(name) ?? name;
  const isOccupied = (path: string) =>
    isTaken(join(root, path)) || [...stems.values()].some((other) => path === `charts/${other}`);
  const layout = chart ? pushedLayout(stem, chart, isOccupied) : externalLayout(stem);
  const { path, chartFolder } = layout;
  if (isTaken(join(root, path))) {
    throw new UserError(`${path} exists, and is not overwritten; move it away to import this AppChart`);
  }
  const chartPath = chartFolder && posix.relative(path, chartFolder);
  await write(root, layout, specText(live, { hasChart: Boolean(chart), chartPath, versionOf: versionOf(live) }), chart);
  return { path, digest: chart && chartDigest(chart), warnings: warningsAbout(live, pushed, chart) };
}
