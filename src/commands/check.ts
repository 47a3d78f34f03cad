import { checkChart } from '../contract/contract.ts';
import { eachChart } from '../lib/parallel.ts';
import type { Plan } from '../model/plan.ts';
import { type Problem, warning } from '../model/problem.ts';
import { findHelm } from '../render/helm.ts';
import { NO_HELM } from '../review/review.ts';
import { scan } from '../scan/scan.ts';
import { type Request, type Run, reporting, withRun } from './shared/run.ts';

async function checkInto(report: Plan, { runtime, repository, options, remote }: Run): Promise<void> {
  const add = (problems: Problem[]) =>
    report.problems.push(
      ...problems.map((problem): Problem => (options.strict ? { ...problem, severity: 'error' } : problem)),
    );
  const { appCharts, problems } = await runtime.log.phase('Scan', () => scan(repository, options, remote));
  add(problems);
  const pushed = appCharts.flatMap((declared) => (declared.chart ? [{ declared, chart: declared.chart }] : []));
  const renders = pushed.length > 0 && !options.noRender;
  const helm = renders ? await findHelm(runtime, options) : undefined;
  if (renders && !helm) {
    if (options.strict) add([warning('no-helm', NO_HELM)]);
    else report.notes.push(NO_HELM);
  }
  try {
    await runtime.log.phase('Check', () =>
      eachChart(
        runtime,
        'Checking charts',
        pushed,
        ({ chart }) => chart.size,
        async ({ declared, chart }) => {
          runtime.stopping.throwIfAborted();
          add(await checkChart(helm, declared, await chart.load()));
        },
      ),
    );
  } finally {
    await helm?.close();
  }
  report.checked = appCharts.map(({ name }) => name);
}

export function checkRepository(request: Request): Promise<Plan> {
  return reporting('check', request.runtime, (report) => withRun(request, (run) => checkInto(report, run)));
}
