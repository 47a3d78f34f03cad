// Where each AppChart goes in the repository. Paths are relative, with forward slashes.
import { posix } from 'node:path';
import { isLocal } from '../../chart/content.ts';
import { packagedFiles } from '../../chart/digest.ts';
import { highestMatch } from '../../lib/version-range.ts';
import { isAppChartName, type LiveAppChart } from '../../model/appchart.ts';
import type { Chart } from '../../model/chart.ts';
import { groupBy } from '../../model/records.ts';
import { exactVersionOf, versionedName } from '../../scan/declare.ts';

const SPEC_FILE = 'appchart.yaml';

export interface Layout {
  /** The one file or folder that stands for the AppChart. */
  path: string;
  specFile: string;
  chartFolder?: string;
}

/** The declared name of an AppChart that the `versioned` policy named, if that policy would name it so again. */
export function versionOf({ name, spec, marks }: LiveAppChart, chartVersion?: string): string | undefined {
  const declared = marks?.versionOf;
  return declared && isAppChartName(declared) && versionedName(declared, spec, chartVersion) === name
    ? declared
    : undefined;
}

/** The stem of each AppChart's path. The newest of several versions is the one to go on with, and gets the plain name. */
export function stemsOf(appCharts: readonly LiveAppChart[]): Map<string, string> {
  const stems = new Map(appCharts.map(({ name }) => [name, name]));
  for (const [declared, family] of groupBy(appCharts, (live) => versionOf(live) ?? '')) {
    const versions = family.map(({ spec }) => exactVersionOf(spec) ?? '');
    const newest =
      family.length === 1 ? family[0] : family[versions.indexOf(highestMatch(versions, '>=0.0.0-0') ?? '')];
    if (declared && newest && !stems.has(declared)) stems.set(newest.name, declared);
  }
  return stems;
}

export function externalLayout(stem: string): Layout {
  const path = `appcharts/${stem}.yaml`;
  return { path, specFile: path };
}

/** `isOccupied` tells whether a path holds something, or will once the import is done. */
export function pushedLayout(stem: string, chart: Chart, isOccupied: (path: string) => boolean): Layout {
  const path = `charts/${stem}`;
  // A file:// dependency falls back on the copy in the chart only while its path leads nowhere.
  const findsStranger = chart.metadata.dependencies?.some(({ repository }) => {
    const source = isLocal(repository) && posix.join(path, repository.slice('file://'.length));
    return source && repository.includes('../') && isOccupied(source.replace(/\/$/, ''));
  });
  const hasOwnSpecFile = packagedFiles(chart).some((file) => file.path.split('/')[0]?.toLowerCase() === SPEC_FILE);
  const chartFolder = findsStranger || hasOwnSpecFile ? `${path}/chart` : path;
  return { path, specFile: `${path}/${SPEC_FILE}`, chartFolder };
}
