import { memoized } from '../chart/cache.ts';
import type { Chart } from '../model/chart.ts';
import { type Failure, failureOf, readFailure } from './failure.ts';
import type { Helm, HelmResult } from './helm.ts';
import { type Release, valuesOf } from './release.ts';

/** By their values, the charts that wait for a core. */
const waitingFor = memoized((_: Helm) => new Map<string, { charts: Chart[]; result: Promise<HelmResult> }>());

/** Charts that wait with equal values share a process. If that finds fault, each is linted alone. */
async function runLinter(helm: Helm, chart: Chart, values: object): Promise<HelmResult> {
  const [waiting, key] = [waitingFor(helm), JSON.stringify(values)];
  let group = waiting.get(key);
  if (!group) {
    const charts: Chart[] = [];
    const close = () => {
      waiting.delete(key);
      return charts;
    };
    group = { charts, result: helm.run(['lint'], close, values) };
    waiting.set(key, group);
  }
  group.charts.push(chart);
  const result = await group.result;
  return result.outcome === 'done' || group.charts.length === 1 ? result : helm.run(['lint'], chart, values);
}

/** Epinio lints the chart with the app's values before each deploy, and stops at errors only. */
export async function lint(helm: Helm, chart: Chart, release: Release): Promise<Failure[]> {
  const result = await runLinter(helm, chart, valuesOf(release));
  if (result.outcome === 'done') return [];
  const errors = result.stdout.split(/^(?=\[(?:ERROR|WARNING|INFO)\] )/m).flatMap((entry) => {
    const [, path = '', text] = /^\[ERROR\] (\S*): (.*)/s.exec(entry) ?? [];
    if (text === undefined) return [];
    const failure = readFailure(text, chart);
    return [{ ...failure, source: failure.source ?? (chart.files.has(path) ? path : undefined) }];
  });
  return errors.length > 0 ? errors : [failureOf(result, chart)];
}
