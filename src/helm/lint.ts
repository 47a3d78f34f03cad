import type { Chart } from '../model/chart.ts';
import { withFiles } from '../model/chart.ts';
import { type Failure, failureOf, readFailure } from './failure.ts';
import type { Helm } from './helm.ts';

/** Only Helm 3 has this rule. */
function releaseTime(chart: Chart): Failure[] {
  return [...chart.files]
    .filter(([path, bytes]) => path.startsWith('templates/') && bytes.includes('.Release.Time'))
    .map(([source]) => ({ kind: 'broken', cause: '.Release.Time is not available; use now', source }));
}

/** The errors of Helm 3's linter, whichever Helm this is. */
export async function lint(helm: Helm, chart: Chart, values: object): Promise<Failure[]> {
  const removed = releaseTime(chart);
  if (removed.length > 0) return removed;
  // Only Helm 4 lints these.
  const definitions = [...chart.files.keys()].filter((path) => path.startsWith('crds/'));
  const result = await helm.run(
    ['lint'],
    withFiles(
      chart,
      definitions.map((path) => [path, undefined]),
    ),
    values,
  );
  if (result.outcome === 'done') return [];
  const errors = result.stdout.split(/^(?=\[(?:ERROR|WARNING|INFO)\] )/m).flatMap((entry) => {
    const [, path = '', text] = /^\[ERROR\] (\S*): (.*)/s.exec(entry) ?? [];
    if (text === undefined) return [];
    const failure = readFailure(text, chart);
    return [{ ...failure, source: failure.source ?? (chart.files.has(path) ? path : undefined) }];
  });
  return errors.length > 0 ? errors : [failureOf(result, chart)];
}
