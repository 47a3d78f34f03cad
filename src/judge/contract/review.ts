// The contract, in a plan: only what the change makes worse is an error.

import type { Side } from '../../epinio/deploy.ts';
import type { Helm } from '../../helm/helm.ts';
import { validatorFor } from '../../kube/validator.ts';
import type { DeclaredAppChart } from '../../model/appchart.ts';
import type { Chart } from '../../model/chart.ts';
import type { Evidence } from '../../model/evidence.ts';
import { hasErrors, type Problem } from '../../model/problem.ts';
import { capabilitiesOf } from '../renderers.ts';
import { checkChart } from './contract.ts';

/** Its files are not the repository's to fix, so only a chart that does not render with the spec is refused. */
function forExternalChart(problem: Problem): Problem[] {
  if (problem.severity !== 'error') return [];
  return [problem.rule === 'render' ? problem : { ...problem, severity: 'warning' }];
}

/** `live` gives what the AppChart points at now, and is called only when there is an error. */
export async function reviewContract(
  { helm, evidence }: { helm?: Helm; evidence: Evidence },
  declared: DeclaredAppChart,
  chart: Chart,
  live: () => Promise<Side | undefined>,
): Promise<Problem[]> {
  const opened = helm && (await evidence.open?.());
  const cluster = opened && {
    capabilities: capabilitiesOf(opened.facts),
    validator: validatorFor(opened),
    classes: opened.facts.classes,
  };
  const found = await checkChart(helm, declared, chart, cluster);
  const problems = declared.chart ? found : found.flatMap(forExternalChart);
  const old = hasErrors(problems) ? await live() : undefined;
  if (!old) return problems;
  const known = new Set(
    (await checkChart(helm, { ...declared, spec: old.spec }, old.chart, cluster)).map(({ id }) => id),
  );
  return problems.map((problem) =>
    problem.severity === 'error' && known.has(problem.id)
      ? { ...problem, severity: 'warning', message: `${problem.message} (the live chart has this too)` }
      : problem,
  );
}
