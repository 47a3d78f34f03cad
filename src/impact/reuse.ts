// With Helm's reuse-values, the old chart's defaults take the place of the new values.yaml, and old values stay set.
import { isDeepStrictEqual } from 'node:util';
import { splitFiles } from '../chart/content.ts';
import { metadataOf } from '../chart/metadata.ts';
import { at, type Data, isMap, mapAt, mapValues } from '../lib/data.ts';
import type { Chart } from '../model/chart.ts';
import { FIRST_WITH_FRESH_VALUES, isKnownOlder } from '../model/epinio-version.ts';
import type { ChartVersion } from '../model/evidence.ts';
import { ProblemError } from '../model/problem.ts';
import { asYaml, readData } from '../render/read-data.ts';
import { withFiles } from '../render/templates.ts';
import type { Side } from './deploys.ts';

/** The new AppChart, as an app that is deployed already gets it. */
export interface Reuse extends Side {
  /** False when it depends on Epinio's version, which is not known. */
  isCertain: boolean;
}

export function overlay(base: Data, top: Data): Data {
  const merged = (value: unknown, key: string) => (isMap(value) ? overlay(mapAt(base, key), value) : value);
  return { ...base, ...mapValues(top, merged) };
}

/** With those of its subcharts, as a release stores them. */
export function defaultsOf({ metadata, files }: Chart): Data {
  const inherited = [...splitFiles(files).folders.values()].flatMap((inside) => {
    const subchart = { metadata: metadataOf(inside), files: inside };
    const defaults = defaultsOf(subchart);
    return (metadata.dependencies ?? [])
      .filter(({ name }) => name === subchart.metadata.name && Object.keys(defaults).length > 0)
      .map(({ name, alias }) => [alias ?? name, defaults]);
  });
  return overlay(Object.fromEntries(inherited), readData(files.get('values.yaml') ?? Buffer.alloc(0), 'values.yaml'));
}

function withOldDefaults(before: Chart, after: Chart): Chart {
  try {
    const defaults = defaultsOf(before);
    if (isDeepStrictEqual(defaults, defaultsOf(after))) return after;
    return withFiles(after, [['values.yaml', asYaml(defaults)]]);
  } catch (thrown) {
    // The plain renders report a values.yaml that does not parse.
    if (thrown instanceof ProblemError) return after;
    throw thrown;
  }
}

/** `values` is the AppChart's, as it was at the last deploy. */
export function reusesValues(
  deployed: ChartVersion & { values: Data },
  { chart, spec }: Side,
  epinioVersion: string | undefined,
): 'yes' | 'perhaps' | 'no' {
  const isSame = isDeepStrictEqual(
    [deployed.chart, deployed.version, { ...deployed.values }],
    [chart.metadata.name, chart.metadata.version, { ...spec.values }],
  );
  if (isSame || isKnownOlder(epinioVersion, FIRST_WITH_FRESH_VALUES)) return 'yes';
  // An older Epinio cannot deploy from an OCI registry at all.
  return epinioVersion === undefined && !spec.helmRepo.startsWith('oci://') ? 'perhaps' : 'no';
}

/** Undefined where Epinio does not reuse values, or where that makes no difference. */
export function reuseOf(before: Side, after: Side, epinioVersion: string | undefined): Reuse | undefined {
  const { name, version } = before.chart.metadata;
  const reuses = reusesValues({ chart: name, version, values: before.spec.values }, after, epinioVersion);
  if (reuses === 'no') return undefined;
  const isCertain = reuses === 'yes';

  const chart = withOldDefaults(before.chart, after.chart);
  const keepsValues = Object.keys(before.spec.values).some((key) => at(after.spec.values, key) === undefined);
  if (chart === after.chart && !keepsValues) return undefined;
  return { chart, spec: { ...after.spec, values: { ...before.spec.values, ...after.spec.values } }, isCertain };
}
