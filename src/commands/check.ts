import { checkChart } from '../contract/contract.ts';
import { closing } from '../lib/closing.ts';
import { eachChart } from '../lib/parallel.ts';
import type { DeclaredAppChart } from '../model/appchart.ts';
import type { Plan } from '../model/plan.ts';
import { type Problem, warning } from '../model/problem.ts';
import { findHelm, type Helm } from '../render/helm.ts';
import { NO_HELM } from '../review/review.ts';
import { scan } from '../scan/scan.ts';
import { emptyReport, withFailure, withProblems } from './shared/report.ts';
import { openRun, type Request, type Run } from './shared/run.ts';

async function checkCharts({ runtime }: Run, helm: Helm | undefined, pushed: DeclaredAppChart[]): Promise<Problem[]> {
  const sizeOf = ({ chart }: DeclaredAppChart) => chart?.size;
  const problems = await eachChart(runtime, 'Checking charts', pushed, sizeOf, async (declared) => {
    runtime.stopping.throwIfAborted();
    return declared.chart ? checkChart(helm, declared, await declared.chart.load()) : [];
  });
  return problems.flat();
}

function graded({ options }: Run, problems: Problem[]): Problem[] {
  return options.strict ? problems.map((problem) => ({ ...problem, severity: 'error' })) : problems;
}

/** Validates specs and charts, and renders the charts as Epinio would. Needs no target. */
export async function check(request: Request): Promise<Plan> {
  let report = emptyReport('check');
  try {
    await using run = openRun(request);
    const { runtime, repository, options, remote } = run;
    const { appCharts, problems } = await runtime.log.phase('Scan', () => scan(repository, options, remote));
    report = withProblems(report, graded(run, problems));

    const pushed = appCharts.filter(({ chart }) => chart);
    const renders = pushed.length > 0 && !options.noRender;
    const found = renders ? await findHelm(runtime, options) : undefined;
    await using helm = found && closing(found);
    if (renders && !helm) {
      report = options.strict
        ? withProblems(report, graded(run, [warning('no-helm', NO_HELM)]))
        : { ...report, notes: [NO_HELM] };
    }

    const findings = await runtime.log.phase('Check', () => checkCharts(run, helm, pushed));
    return { ...withProblems(report, graded(run, findings)), checked: appCharts.map(({ name }) => name) };
  } catch (thrown) {
    return withFailure(report, thrown);
  }
}
