import { findHelm, type Helm } from '../helm/helm.ts';
import { checkChart } from '../judge/contract/contract.ts';
import { describeNoRender, NO_HELM } from '../judge/review.ts';
import { closing, mapCharts } from '../lib/async.ts';
import type { Plan } from '../model/plan.ts';
import { type Problem, warning } from '../model/problem.ts';
import { listSome } from '../model/wording.ts';
import { type EnvironmentVariant, placeFindings, scanAllEnvironments } from '../scan/all-environments.ts';
import type { ScanContext } from '../scan/pinned.ts';
import { emptyReport, withFailure, withProblems } from './shared/report.ts';
import { openRun, type Request, type Run } from './shared/run.ts';

async function checkCharts({ runtime }: Run, helm: Helm | undefined, pushed: EnvironmentVariant[]): Promise<Problem[]> {
  const sizeOf = ({ declared }: EnvironmentVariant) => declared.chart?.size;
  const findings = await mapCharts(runtime, 'Checking charts', pushed, sizeOf, async (variant) => {
    runtime.stopping.throwIfAborted();
    const { declared } = variant;
    const found = declared.chart ? await checkChart(helm, declared, await declared.chart.load()) : [];
    return found.map((problem) => ({ variant, problem }));
  });
  return placeFindings(pushed, findings.flat());
}

function listNames(variants: EnvironmentVariant[]): string[] {
  return [...new Set(variants.map(({ declared }) => declared.name))].sort();
}

function applyStrict({ options }: Run, problems: Problem[]): Problem[] {
  return options.strict ? problems.map((problem) => ({ ...problem, severity: 'error' })) : problems;
}

/** `offline` in chartsync.yaml is meant for the plans, which still download dependencies, so it does not count here. */
function chooseDependencySource({ options, remote }: Run): ScanContext['remote'] {
  if (!options.offline || options.fromFile?.offline) return remote;
  return { dependency: (wanted) => remote.dependency(wanted, { cachedOnly: true }) };
}

/** Validates specs and charts, and renders the charts as Epinio would. Needs no target. */
export async function check(request: Request): Promise<Plan> {
  let report = emptyReport('check');
  try {
    await using run = openRun(request);
    const { runtime, options } = run;
    const scanning = { ...run, remote: chooseDependencySource(run) };
    const { variants, problems, notes } = await runtime.log.phase('Scan', () =>
      scanAllEnvironments(scanning, request.options),
    );
    report = withProblems({ ...report, environment: options.env, notes }, applyStrict(run, problems));

    const pushed = variants.filter(({ declared }) => declared.chart);
    const renders = pushed.length > 0 && !options.noRender;
    const found = renders ? await findHelm(runtime, options) : undefined;
    await using helm = found && closing(found);
    if (renders && !helm) {
      report = options.strict
        ? withProblems(report, applyStrict(run, [warning('no-helm', NO_HELM)]))
        : { ...report, notes: [...notes, NO_HELM] };
    }

    const findings = await runtime.log.phase('Check', () => checkCharts(run, helm, pushed));
    const external = listNames(variants.filter(({ declared }) => !declared.chart));
    const skipped = [
      ...(pushed.length > 0 && options.noRender ? [describeNoRender(options)] : []),
      ...(external.length > 0
        ? [`external charts are fetched and rendered by plan, and not by check: ${listSome(external)}`]
        : []),
    ];
    const rendered = helm ? listNames(pushed) : [];
    report = { ...report, checked: listNames(variants), rendered, notes: [...report.notes, ...skipped] };
    return withProblems(report, applyStrict(run, findings));
  } catch (thrown) {
    return withFailure(report, thrown);
  }
}
