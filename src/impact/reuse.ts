// With Helm's reuse-values, the old chart's defaults take the place of the new values.yaml, and old values stay set.
import { isDeepStrictEqual } from 'node:util';
import { splitFiles } from '../chart/content.ts';
import { metadataOf } from '../chart/metadata.ts';
import { at, type Data, isMap, mapAt, mapValues } from '../lib/data.ts';
import type { Chart } from '../model/chart.ts';
import { FIRST_WITH_FRESH_VALUES, isKnownOlder } from '../model/epinio-version.ts';
import { ProblemError } from '../model/problem.ts';
import { asYaml } from '../render/helm.ts';
import { readData } from '../render/read-data.ts';
import { withFiles } from '../render/templates.ts';
import type { Side } from './deploys.ts';

/** The new AppChart, as an app that is deployed already gets it. */
export interface Reuse extends Side {
  /** False when it depends on Epinio's version, which is not known. */
  isCertain: boolean;
}

function overlay(base: Data, top: Data): Data {
  const merged = (value: unknown, key: string) => (isMap(value) ? overlay(mapAt(base, key), value) : value);
  return { ...base, ...mapValues(top, merged) };
}

/** With those of its subcharts, as a release stores them. */
function defaultsOf({ metadata, files }: Chart): Data {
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

/** Undefined where Epinio does not reuse values, or where that makes no difference. */
export function reuseOf(before: Side, after: Side, epinioVersion: string | undefined): Reuse | undefined {
  const identity = ({ chart, spec }: Side) => [chart.metadata.name, chart.metadata.version, { ...spec.values }];
  const isCertain =
    isKnownOlder(epinioVersion, FIRST_WITH_FRESH_VALUES) || isDeepStrictEqual(identity(before), identity(after));
  // An older Epinio cannot deploy from an OCI registry at all.
  const mayBeOlder = epinioVersion === undefined && !after.spec.helmRepo.startsWith('oci://');
  if (!isCertain && !mayBeOlder) return undefined;

  const chart = withOldDefaults(before.chart, after.chart);
  const keepsValues = Object.keys(before.spec.values).some((key) => at(after.spec.values, key) === undefined);
  if (chart === after.chart && !keepsValues) return undefined;
  return { chart, spec: { ...after.spec, values: { ...before.spec.values, ...after.spec.values } }, isCertain };
}
