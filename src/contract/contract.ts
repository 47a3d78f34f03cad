import { posix } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { AppChartSpec, DeclaredAppChart } from '../model/appchart.ts';
import type { Chart } from '../model/chart.ts';
import type { Place, Problem } from '../model/problem.ts';
import { type RuleId, SEVERITIES } from '../model/rule-ids.ts';
import { sampleCapabilities } from '../render/capabilities.ts';
import type { Failure } from '../render/failure.ts';
import type { Helm } from '../render/helm.ts';
import { lint } from '../render/lint.ts';
import { renderStable } from '../render/stable.ts';
import { externalSchemas } from '../render/values-schemas.ts';
import { oneLine, vocabularyOf } from '../render/vocabulary.ts';
import { mainWorkload } from '../render/workload.ts';
import { lineOf } from './locate.ts';
import { checkFields } from './rules/fields.ts';
import type { Finding, Subject } from './rules/finding.ts';
import { checkApiVersions, checkObjects } from './rules/objects.ts';
import { checkPods } from './rules/pods.ts';
import { checkRoutes } from './rules/routes.ts';
import { checkSettingsText, type SettingUse, settingUse, undeclared, unread } from './rules/settings.ts';
import { checkSpread } from './rules/spread.ts';
import { probe, probesFor, type Scenario, scenariosFor } from './scenarios.ts';

type Rule = (subject: Subject) => Iterable<Finding>;

/** A setting may well change the instances, the image or the routes, but never excuses these. */
const ALWAYS: Rule[] = [checkObjects, checkApiVersions, checkSpread];
const CONTRACT: Rule[] = [...ALWAYS, checkPods, checkFields, checkRoutes];

async function checkRendered(helm: Helm, spec: AppChartSpec, chart: Chart, use: SettingUse): Promise<Finding[]> {
  const scenarios = scenariosFor(spec);
  const settings = Object.entries(spec.settings).map(([name, setting]) => ({
    name,
    probes: probesFor(spec, name, setting),
  }));
  const suspects = [...new Map([...use.possible, ...use.named])]
    .filter(([name]) => !Object.hasOwn(spec.settings, name) && !/^(Values|Release|Chart)$/.test(name))
    .map(([name, action]) => ({ name, action, ...probe(spec, name, Object.fromEntries([[name, '7']]), true) }));
  const probes = settings.flatMap((setting) => setting.probes);
  const releases = [...Object.values(scenarios), ...probes, ...suspects].map(({ release }) => release);
  const [results, lintErrors] = await Promise.all([
    renderStable({ helm, chart, capabilities: sampleCapabilities(chart) }, releases),
    lint(helm, chart, scenarios.busy.release),
  ]);

  const samples = releases.map(({ epinio, userConfig }) => JSON.stringify([epinio, userConfig]));
  const vocabulary = vocabularyOf([chart], [...samples, ...Object.keys(spec.values)]);
  const mask = vocabulary.masker(Object.values(spec.values));
  const quote = (text: string) => oneLine(mask(text));
  const failed = (rule: RuleId, fact: string, { kind, cause, source, line, inside }: Failure): Finding => {
    const where = inside ? ` (in ${inside})` : '';
    return { rule, source, line, fact: `${fact}: ${kind === 'cut-off' ? cause : quote(cause)}${where}` };
  };
  const failures = new Set<string>();

  function judge({ title, release }: Scenario, rules: Rule[], onFailure: (failure: Failure) => RuleId) {
    const { objects, failure } = results.get(release) ?? {};
    if (objects) {
      const subject = { release, objects, main: mainWorkload(objects, release.epinio.imageURL), quote };
      return rules.flatMap((rule) => [...rule(subject)]);
    }
    const place = `${failure?.source}:${failure?.line}`;
    if (!failure || failures.has(place)) return [];
    failures.add(place);
    return [failed(onFailure(failure), `the chart does not render ${title}`, failure)];
  }

  const findings = Object.values(scenarios).flatMap((scenario) =>
    judge(scenario, CONTRACT, () => (scenario === scenarios.awkward ? 'env-value' : 'render')),
  );
  const baseline = results.get(scenarios.busy.release)?.stable;
  if (!baseline) return findings;

  for (const { isGuess, ...scenario } of probes) {
    if (isGuess) continue;
    for (const found of judge(scenario, ALWAYS, ({ kind }) => (kind === 'refused' ? 'setting-refused' : 'render'))) {
      const isKnown = findings.some(({ fact, source }) => source === found.source && fact.endsWith(found.fact));
      const hasTitle = found.fact.includes(scenario.title);
      if (!isKnown) findings.push(hasTitle ? found : { ...found, fact: `${scenario.title}, ${found.fact}` });
    }
  }
  const hasEffect = ({ release }: Scenario) => !isDeepStrictEqual(results.get(release)?.stable, baseline);
  // A setting that a template names may take effect only beside another one.
  const isNamed = (name: string) => use.named.has(name) || use.possible.has(name);
  return [
    ...findings,
    ...lintErrors.map((failure) => failed('lint', "Helm's linter refuses the chart", failure)),
    ...settings.filter(({ name, probes }) => !isNamed(name) && !probes.some(hasEffect)).map(({ name }) => unread(name)),
    ...suspects.filter(hasEffect).map(({ name, action }) => undeclared(name, action)),
  ];
}

function unchecked(source: string): Finding {
  const message = {
    fact: 'values were not checked against this schema, as it refers to a URL or a file',
    advice: 'copy that into it',
  };
  return { rule: 'schema-external', source, ...message };
}

function problemOf(found: Finding, declared: DeclaredAppChart, chart: Chart): Problem {
  const { rule, fact, advice, source, field } = found;
  const message = advice ? `${fact}; ${advice}` : fact;
  const line = field
    ? lineOf(String(chart.files.get(field.object.source) ?? ''), field.object, field.path)
    : found.line;
  const inChart = (path: string) => posix.join(declared.chart?.directory ?? '.', path);
  // A subchart's file need not exist in the repository, but Chart.yaml says where it comes from.
  const isForeign = source?.startsWith('charts/');
  let place: Place = { file: inChart('Chart.yaml') };
  if (rule === 'setting-unread') place = declared.place;
  else if (source && !isForeign) place = { file: inChart(source), ...(line ? { line } : {}) };
  const text = isForeign ? `${message} (in ${source})` : message;
  return { severity: SEVERITIES[rule], rule, ...place, message: text, chart: declared.name };
}

/** Whether the chart meets Epinio's contract. Without Helm, only its settings are looked at. */
export async function checkChart(helm: Helm | undefined, declared: DeclaredAppChart, chart: Chart): Promise<Problem[]> {
  const use = settingUse(chart);
  const findings = helm
    ? [...(await checkRendered(helm, declared.spec, chart, use)), ...externalSchemas(chart).map(unchecked)]
    : [...checkSettingsText(use, Object.keys(declared.spec.settings))];
  const problems = findings
    .filter(({ rule }) => !declared.skippedRules.includes(rule))
    .map((found) => problemOf(found, declared, chart));
  return [...new Map(problems.map((problem) => [JSON.stringify(problem), problem])).values()];
}
