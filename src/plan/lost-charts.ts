// For AppCharts in use whose chart is missing or damaged: stores the chart again, or reports an error.

import { DIRECTIVES } from '../model/annotations.ts';
import type { LiveAppChart, Marks } from '../model/appchart.ts';
import type { SourceChart } from '../model/chart.ts';
import { sameLocation } from '../model/location.ts';
import type { ChartFault, Decision } from '../model/planner.ts';
import { error, type Problem, warning, withWayOut } from '../model/problem.ts';
import { describeReason, type Reason, reason } from '../model/reason.ts';
import { serverFaultAt } from '../model/target.ts';
import { buildChange, type PlanContext } from './context.ts';

/** Whether an operation moves the AppChart away from its chart, or stores a chart where it points. */
function isFixedBy(decisions: readonly Decision[], live: LiveAppChart): boolean {
  return decisions.some(({ operation }) => {
    if (operation?.kind !== 'put') return false;
    return sameLocation(operation.put.appChart.spec, live.spec) ? operation.chart : operation.name === live.name;
  });
}

/** Stores the recorded content again, and leaves the AppChart as it is. */
function restore(
  context: PlanContext,
  live: LiveAppChart & { marks: Marks },
  fault: ChartFault,
  chart: SourceChart,
): Decision {
  const { name, spec, labels, marks } = live;
  // Marks that were in the description become annotations.
  const annotations = { ...(marks.keep && { [DIRECTIVES.keep]: 'true' }), ...live.annotations };
  const again = { ...fault.reason, fact: `${fault.reason.fact}, and is stored again as its marks record it` };
  return {
    change: { ...buildChange(context, { name, source: marks.source }, 'update', [again]), push: true },
    operation: {
      kind: 'put',
      name,
      put: { appChart: { name, spec, labels, annotations }, marks, live, stored: fault.stored },
      chart,
    },
  };
}

function obstacleToRestoring({ policy }: PlanContext, { stored, recorded }: ChartFault): Reason | undefined {
  const isOthers = stored?.state === 'present' && stored.digest && stored.usedByOthers;
  if (!isOthers || policy.overwrite) return recorded?.failure;
  return reason('stored-by-other', 'another installation stored what is there now', 'pass --overwrite to replace it');
}

function buildProblem(context: PlanContext, live: LiveAppChart, fault: ChartFault, obstacle?: Reason): Problem {
  const { name } = live;
  const subject = `${name} is ${context.use(name).inUse}`;
  const cause = describeReason(fault.reason);
  if (!fault.isCertain) {
    return { ...warning('chart-unchecked', `${subject}, and its chart could not be checked: ${cause}`), chart: name };
  }
  if (serverFaultAt(context.observed, live.spec)) {
    return { ...error(fault.reason.code, `${subject}, and Epinio cannot download its chart: ${cause}`), chart: name };
  }
  const unfixed = obstacle ? `. It is not stored again, since ${obstacle.fact}` : '';
  const fact = `${subject}, and cannot be deployed as it was: ${fault.reason.fact}${unfixed}`;
  const wayOut = obstacle?.wayOut ?? 'publish that chart again, or move the apps to another AppChart';
  const message = withWayOut(fact, wayOut);
  return { ...error('chart-lost', message), chart: name };
}

/** A chart that apps use is never lost in silence: this run stores it again, or ends with an error that names the apps. */
export function withLostCharts(context: PlanContext, decisions: readonly Decision[]): Decision[] {
  const byName = new Map(decisions.map((decision) => [decision.change.name, decision]));
  for (const live of context.observed.appCharts) {
    const { name, marks } = live;
    const fault = context.observed.chartFaults?.get(name);
    if (!fault || isFixedBy(decisions, live)) continue;
    const obstacle = obstacleToRestoring(context, fault);
    const chart = obstacle ? undefined : fault.recorded?.value;
    // One whose source this run does not scan has no entry in the plan yet.
    const decision = byName.get(name) ?? {
      change: buildChange(context, { name, source: marks?.source }, 'kept', [fault.reason]),
    };
    const problems = [...(decision.problems ?? []), buildProblem(context, live, fault, obstacle)];
    byName.set(name, chart && marks ? restore(context, { ...live, marks }, fault, chart) : { ...decision, problems });
  }
  return [...byName.values()];
}
