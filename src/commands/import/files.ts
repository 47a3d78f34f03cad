// The files that a live AppChart becomes: where they go, and the text of its spec. Paths are relative, with forward slashes.
import { posix } from 'node:path';
import { dump } from 'js-yaml';
import { type Files, isLocal, pathFault } from '../../chart/content.ts';
import { packagedFiles } from '../../chart/digest.ts';
import { AS_STORED, parseHelmignore } from '../../chart/helmignore.ts';
import { highestMatch } from '../../lib/version-range.ts';
import {
  DIRECTIVES,
  LAST_APPLIED_ANNOTATION,
  MANAGED_BY_LABEL,
  PLACEHOLDER,
  splitList,
} from '../../model/annotations.ts';
import { API_VERSION, isAppChartName, type LiveAppChart } from '../../model/appchart.ts';
import type { Chart } from '../../model/chart.ts';
import { ProblemError, UserError } from '../../model/problem.ts';
import { groupBy, own, pick } from '../../model/records.ts';
import { findExactVersion, versionedName } from '../../scan/scan.ts';
import { sparseSpec } from '../../targets/appchart-resource.ts';
import { isCredential } from './credentials.ts';

const SPEC_FILE = 'appchart.yaml';

export interface Layout {
  /** The one file or folder that stands for the AppChart. */
  path: string;
  specFile: string;
  chartFolder?: string;
}

/** The declared name of an AppChart that the `versioned` policy named, if that policy would name it so again. */
export function findDeclaredName({ name, spec, marks }: LiveAppChart, chartVersion?: string): string | undefined {
  const declared = marks?.versionOf;
  return declared && isAppChartName(declared) && versionedName(declared, spec, chartVersion) === name
    ? declared
    : undefined;
}

/** The name of each AppChart's file or folder. Of several versions, the newest gets the name without a version. */
export function chooseBaseNames(appCharts: readonly LiveAppChart[]): Map<string, string> {
  const stems = new Map(appCharts.map(({ name }) => [name, name]));
  for (const [declared, family] of groupBy(appCharts, (live) => findDeclaredName(live) ?? '')) {
    const versions = family.map(({ spec }) => findExactVersion(spec) ?? '');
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
  const findsOtherChart = chart.metadata.dependencies?.some(({ repository }) => {
    const source = isLocal(repository) && posix.join(path, repository.slice('file://'.length));
    return source && repository.includes('../') && isOccupied(source.replace(/\/$/, ''));
  });
  const hasOwnSpecFile = packagedFiles(chart).some((file) => file.path.split('/')[0]?.toLowerCase() === SPEC_FILE);
  const chartFolder = findsOtherChart || hasOwnSpecFile ? `${path}/chart` : path;
  return { path, specFile: `${path}/${SPEC_FILE}`, chartFolder };
}

interface SpecOptions {
  /** Leaves the location out. */
  hasChart: boolean;
  /** The chart's folder, when the spec is not in it. */
  chartPath?: string;
  /** The name that the `versioned` policy made the live one from. */
  versionOf?: string;
  /** The keys of the values that stay on the target. */
  withheld: readonly string[];
}

export function keysToWithhold({ spec }: LiveAppChart, showValues: boolean): string[] {
  const keys = showValues ? [] : Object.keys(pick(spec.values, isCredential)).sort();
  const unlistable = keys.find((key) => splitList(key)[0] !== key);
  if (unlistable === undefined) return keys;
  throw new UserError(
    `the value "${unlistable}" looks like a credential, and ${DIRECTIVES.ignoreValues} cannot name a key with a space or a comma`,
    'rename the key, or pass --show-values',
  );
}

/** Set by Epinio or by the tools that applied the object. They stay on it, as all that others add does. */
function isNoise(key: string): boolean {
  return (
    [LAST_APPLIED_ANNOTATION, MANAGED_BY_LABEL, 'epinio.io/area'].includes(key) ||
    /(^|\.)(argoproj\.io|fluxcd\.io|cattle\.io|k14s\.io)\//.test(key)
  );
}

export function specText(live: LiveAppChart, { hasChart, chartPath, versionOf, withheld }: SpecOptions): string {
  const entries = {
    labels: pick(live.labels, (key) => !isNoise(key)),
    annotations: {
      ...(chartPath && { [DIRECTIVES.chart]: chartPath }),
      ...(versionOf && { [DIRECTIVES.inUse]: 'versioned' }),
      ...(withheld.length > 0 && { [DIRECTIVES.ignoreValues]: withheld.join(', ') }),
      ...(live.marks?.keep && { [DIRECTIVES.keep]: 'true' }),
      ...pick(live.annotations, (key) => key === DIRECTIVES.keep || !(isNoise(key) || /^chartsync[/.]/i.test(key))),
    },
  };
  const metadata = { name: versionOf ?? live.name, ...pick(entries, (_, map) => Object.keys(map).length > 0) };
  const settings = Object.fromEntries(
    Object.entries(live.spec.settings).map(([name, setting]) => [
      name,
      { ...setting, ...own(live.settingNotes ?? {}, name) },
    ]),
  );
  const values = { ...live.spec.values, ...Object.fromEntries(withheld.map((key) => [key, PLACEHOLDER])) };
  const spec = sparseSpec({ ...live.spec, settings, values, ...(hasChart && { helmChart: '', helmRepo: '' }) });
  return dump({ apiVersion: API_VERSION, kind: 'AppChart', metadata, spec }, { lineWidth: -1, noRefs: true });
}

const AS_STORED_TEXT = `# format 1
# While this file exists, chartsync packages these subcharts whole, without applying ../.helmignore to them.
`;

/** `a/b/c` gives `a` and `a/b`. */
function parentFolders(path: string): string[] {
  return [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index));
}

/** The chart's rules never saw the subcharts that came from elsewhere, and would once those are folders. */
function wouldHideSubchartFiles(files: Files): boolean {
  const rules = files.get('.helmignore');
  if (!rules) return false;
  try {
    const { ignore } = parseHelmignore(rules, '.helmignore');
    return [...files.keys()].some(
      (path) =>
        path.startsWith('charts/') &&
        (ignore(path, false) || parentFolders(path).some((folder) => ignore(folder, true))),
    );
  } catch (thrown) {
    // Loading the folder reports the faulty rules.
    if (thrown instanceof ProblemError) return false;
    throw thrown;
  }
}

/** The files of a folder that loads with the same digest. */
export function toFolderFiles(chart: Chart): Map<string, Buffer> {
  for (const path of chart.files.keys()) {
    const fault = pathFault(path);
    if (fault) throw new UserError(`the chart's file "${path}" ${fault}`);
  }
  const files = new Map(packagedFiles(chart).map(({ path, bytes }) => [path, bytes]));
  const clash = [...files.keys()].flatMap(parentFolders).find((folder) => files.has(folder));
  if (clash) throw new UserError(`${clash} is both a file and a folder in the chart`);
  if (wouldHideSubchartFiles(files)) files.set(AS_STORED, Buffer.from(AS_STORED_TEXT));
  return files;
}
