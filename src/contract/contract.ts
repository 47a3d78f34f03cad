import type { DeclaredAppChart } from '../model/appchart.ts';
import type { Chart } from '../model/chart.ts';
import type { Problem } from '../model/problem.ts';
import { isSkipped, SEVERITIES } from '../model/rule-ids.ts';
import type { Helm } from '../render/helm.ts';
import { externalSchemas } from '../render/values-schemas.ts';
import { chartFinding, type Finding } from '../validate/finding.ts';
import type { Cluster } from './judge.ts';
import { problemOf } from './problems.ts';
import { checkRendered } from './rendered.ts';
import { NOT_FOR_EPINIO } from './rules/chart.ts';
import { checkSettingsText, settingUse } from './rules/settings.ts';

function unchecked(source: string): Finding {
  const fact = 'values were not checked against this schema, as it refers to a URL or a file';
  return chartFinding('schema-external', { fact, advice: 'copy that into it' }, source);
}

/** A chart that was not written for Epinio breaks most rules, for one reason. */
function withOneCause(findings: Finding[]): Finding[] {
  const symptoms = findings.filter((found) => found !== NOT_FOR_EPINIO);
  if (symptoms.length === findings.length) return findings;
  if (!symptoms.some(({ rule }) => SEVERITIES[rule] === 'error')) return symptoms;
  return [NOT_FOR_EPINIO, ...symptoms.filter(({ rule }) => rule === 'render' || rule === 'lint')];
}

/** Whether the chart meets Epinio's contract. Without Helm, only its settings are looked at. */
export async function checkChart(
  helm: Helm | undefined,
  declared: DeclaredAppChart,
  chart: Chart,
  cluster: Cluster = {},
): Promise<Problem[]> {
  const { spec, skippedRules } = declared;
  const findings = helm
    ? [...(await checkRendered(helm, spec, chart, cluster)), ...externalSchemas(chart).map(unchecked)]
    : [...checkSettingsText(settingUse(chart), Object.keys(spec.settings))];
  const wanted = withOneCause(findings.filter(({ rule }) => !isSkipped(rule, skippedRules)));
  const problems = wanted.map((found) => problemOf(found, declared, chart));
  return [...new Map(problems.map((problem) => [JSON.stringify(problem), problem])).values()];
}
