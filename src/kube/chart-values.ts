// A chart's default values, as Helm reads and merges them. Helm itself reports a file that does not parse.
import { splitFiles } from '../chart/content.ts';
import { loadMetadata } from '../chart/metadata.ts';
import { type Data, isMap, mapAt, mapValues } from '../lib/data.ts';
import { memoized } from '../lib/memo.ts';
import type { Chart } from '../model/chart.ts';
import { ProblemError } from '../model/problem.ts';
import { readData } from './objects.ts';

/** Undefined when `read` meets a file that does not parse. */
export function unlessMalformed<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (thrown) {
    if (thrown instanceof ProblemError) return undefined;
    throw thrown;
  }
}

export function mergeValues(base: Data, top: Data): Data {
  const merged = (value: unknown, key: string) => (isMap(value) ? mergeValues(mapAt(base, key), value) : value);
  return { ...base, ...mapValues(top, merged) };
}

const parseValues = memoized((bytes: Buffer) => readData(bytes, 'values.yaml'));

function parseDefaults(files: Chart['files']): Data {
  const bytes = files.get('values.yaml');
  return bytes ? parseValues(bytes) : {};
}

function withSubchartDefaults({ metadata, files }: Chart): Data {
  const inherited = [...splitFiles(files).folders.values()].flatMap((inside) => {
    const subchart = { metadata: loadMetadata(inside), files: inside };
    const defaults = withSubchartDefaults(subchart);
    return (metadata.dependencies ?? [])
      .filter(({ name }) => name === subchart.metadata.name && Object.keys(defaults).length > 0)
      .map(({ name, alias }) => [alias ?? name, defaults]);
  });
  return mergeValues(Object.fromEntries(inherited), parseDefaults(files));
}

/** The chart's own values.yaml. The result is shared, and must not be changed. */
export const readDefaults = (files: Chart['files']) => unlessMalformed(() => parseDefaults(files));

/** With those of its subcharts, as a release stores them. */
export const readAllDefaults = (chart: Chart) => unlessMalformed(() => withSubchartDefaults(chart));
