import { posix } from 'node:path';
import { externalSchemas, type Helm } from '../../helm/helm.ts';
import { chartViolation, type Violation } from '../../kube/violation.ts';
import type { DeclaredAppChart } from '../../model/appchart.ts';
import { sha256 } from '../../model/bytes.ts';
import type { Chart } from '../../model/chart.ts';
import { type Place, type Problem, withWayOut } from '../../model/problem.ts';
import { SEVERITIES } from '../../model/rule-ids.ts';
import { checkSettingsText, NOT_FOR_EPINIO, settingUse } from './chart.ts';
import { lineOf } from './locate.ts';
import { checkRendered, HELM_FAILED, type KnownCluster } from './rendered.ts';

function unchecked(source: string): Violation {
  const fact = 'values were not checked against this schema, as it refers to a URL or a file';
  return chartViolation('schema-external', { fact, advice: 'copy that into it' }, source);
}

/** A chart that was not written for Epinio breaks most rules, for one reason. */
function withOneCause(violations: Violation[]): Violation[] {
  const symptoms = violations.filter((found) => found !== NOT_FOR_EPINIO);
  if (symptoms.length === violations.length) return violations;
  if (!symptoms.some(({ rule }) => SEVERITIES[rule] === 'error')) return symptoms;
  return [NOT_FOR_EPINIO, ...symptoms.filter(({ rule }) => rule === 'render' || rule === 'lint')];
}

/** Whether the chart meets Epinio's contract. Without Helm, only its settings are looked at. */
export async function checkChart(
  helm: Helm | undefined,
  declared: DeclaredAppChart,
  chart: Chart,
  cluster: KnownCluster = {},
): Promise<Problem[]> {
  const { spec, skippedRules } = declared;
  const violations = helm
    ? [...(await checkRendered(helm, spec, chart, cluster)), ...externalSchemas(chart).map(unchecked)]
    : [...checkSettingsText(settingUse(chart), Object.keys(spec.settings))];
  const wanted = withOneCause(violations.filter(({ rule }) => !skippedRules.includes(rule)));
  const problems = wanted.map((found) => problemOf(found, declared, chart));
  return [...new Map(problems.map((problem) => [JSON.stringify(problem), problem])).values()];
}

function placeOf({ rule, source, field, line }: Violation, declared: DeclaredAppChart, chart: Chart): Place {
  if (rule === 'setting-unread') return declared.place;
  const inChart = (path: string) => posix.join(declared.chart?.directory ?? '.', path);
  // A subchart's file need not exist in the repository, but Chart.yaml says where it comes from.
  if (!source || source.startsWith('charts/')) return { file: inChart('Chart.yaml') };
  const found = field ? lineOf(String(chart.files.get(source) ?? ''), field.object, field.path) : line;
  return { file: inChart(source), ...(found ? { line: found } : {}) };
}

export function problemOf(found: Violation, declared: DeclaredAppChart, chart: Chart): Problem {
  const { rule, fact, advice, source } = found;
  const inside = source?.startsWith('charts/') ? ` (in ${source})` : '';
  return {
    severity: SEVERITIES[rule],
    rule,
    ...placeOf(found, declared, chart),
    message: `${advice ? withWayOut(fact, advice) : fact}${inside}`,
    chart: declared.name,
    id: found.id === HELM_FAILED ? HELM_FAILED : sha256(found.id).slice(0, 16),
  };
}
