import { lstatSync, readdirSync, readFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { chartDigest } from '../../chart/digest.ts';
import { folderFilesOf } from '../../chart/write.ts';
import { isTaken } from '../../lib/paths.ts';
import { createFiles } from '../../lib/write-files.ts';
import { isAppChartName, type LiveAppChart } from '../../model/appchart.ts';
import type { Chart } from '../../model/chart.ts';
import { isPushed, repositoryOf, splitChartReference } from '../../model/location.ts';
import { canonicalOwner } from '../../model/owner.ts';
import { UserError } from '../../model/problem.ts';
import type { Installation, Target } from '../../model/target.ts';
import { pullPushed } from '../shared/live-chart.ts';
import { externalLayout, type Layout, pushedLayout, versionOf } from './layout.ts';
import { specText } from './spec-text.ts';
import type { Unpacked } from './unpack.ts';

export interface Importing {
  root: string;
  target: Target;
  registry: Installation['registry'];
  /** By the AppChart's name. */
  stems: ReadonlyMap<string, string>;
  /** With `--unpack`. */
  unpack?(live: LiveAppChart): Promise<Unpacked | undefined>;
}

export interface Written extends Pick<Unpacked, 'movesApps' | 'needsSetup'> {
  path: string;
  /** Of the chart, if one was written. */
  digest?: string;
  warnings: string[];
  /** Its tarball was asked for, and could not be had. */
  isNotUnpacked?: boolean;
}

function warningsAbout({ marks, spec }: LiveAppChart, isPushedChart: boolean, chart: Chart | undefined): string[] {
  const { version } = splitChartReference(spec.helmChart);
  return [
    marks?.owner && `it belongs to ${canonicalOwner(marks.owner)}; from another repository, --adopt takes it over`,
    Object.keys(spec.values).length > 0 && 'its values are in the file in clear; look for secrets before you commit',
    isPushedChart &&
      !chart &&
      "Epinio's API cannot download charts, so the spec only points at the stored one; import with a kubeconfig to get its files",
    isPushedChart &&
      chart &&
      chart.metadata.version !== version &&
      `the chart stored as ${version} says that it is ${chart.metadata.version}, and will be pushed as that`,
    [...(chart?.files.keys() ?? [])].some((path) => posix.basename(path) === '.gitignore') &&
      'the chart has a .gitignore, which may hide some of its files; add the folder with git add --force',
  ].filter((warning): warning is string => Boolean(warning));
}

/** What the AppChart becomes, by paths from the folder that is imported to. */
function filesFor({ specFile, chartFolder }: Layout, text: string, chart?: Chart): Map<string, Buffer> {
  const chartFiles = chart ? [...folderFilesOf(chart)] : [];
  return new Map(chartFiles.map(([file, bytes]) => [`${chartFolder}/${file}`, bytes])).set(specFile, Buffer.from(text));
}

/** Whether all that lies at `path` is as this import would write it, as after one that was stopped. */
function holdsOnly(root: string, path: string, files: Map<string, Buffer>): boolean {
  const full = join(root, path);
  const stats = lstatSync(full);
  if (stats.isDirectory()) return readdirSync(full).every((name) => holdsOnly(root, `${path}/${name}`, files));
  return stats.isFile() && files.get(path)?.equals(readFileSync(full)) === true;
}

/** Writes all of one AppChart, or nothing. */
export async function importOne(
  { root, target, registry, stems, unpack }: Importing,
  live: LiveAppChart,
): Promise<Written> {
  const { name, spec } = live;
  if (!isAppChartName(name)) throw new UserError('that is not the name of an AppChart');
  if (!spec.helmChart) throw new UserError('it has no helmChart, so no app can use it; give it one, or delete it');
  if ('unknown' in registry && splitChartReference(spec.helmChart).chart === repositoryOf(name)) {
    throw new UserError(registry.unknown);
  }
  const pushed = 'url' in registry && isPushed(registry.url, name, spec);
  const unpacked = pushed ? undefined : await unpack?.(live);
  const chart = pushed && target.name.kind !== 'epinio' ? await pullPushed(target, name, spec) : unpacked?.chart;

  const stem = stems.get(name) ?? name;
  const isOccupied = (path: string) =>
    isTaken(join(root, path)) || [...stems.values()].some((other) => path === `charts/${other}`);
  const layout = chart ? pushedLayout(stem, chart, isOccupied) : externalLayout(stem);
  const { path, chartFolder } = layout;
  const chartPath = chartFolder && posix.relative(path, chartFolder);
  const form = { hasChart: Boolean(chart), chartPath, versionOf: versionOf(live, unpacked?.chart?.metadata.version) };
  const files = filesFor(layout, specText(live, form), chart);
  // An earlier import may have written the same AppChart in the other form.
  const places = unpacked ? [path, externalLayout(stem).path, `charts/${stem}`] : [path];
  const taken = places.find((place) => isTaken(join(root, place)) && !holdsOnly(root, place, files));
  if (taken) throw new UserError(`${taken} exists, and is not overwritten; move it away to import this AppChart`);
  createFiles(root, new Map([...files].filter(([file]) => !isTaken(join(root, file)))));
  return {
    path,
    digest: chart && chartDigest(chart),
    warnings: [...(unpacked?.warnings ?? []), ...warningsAbout(live, pushed, chart)],
    movesApps: unpacked?.movesApps,
    needsSetup: unpacked?.needsSetup,
    isNotUnpacked: unpacked?.hasFailed,
  };
}
