import { posix } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { toHelmValues } from '../../epinio/release.ts';
import { type HelmFailure, lint, splitFailure } from '../../helm/failure.ts';
import { externalSchemas, type Helm } from '../../helm/helm.ts';
import { chartViolation, type Violation } from '../../kube/violation.ts';
import type { AppChartSpec, DeclaredAppChart } from '../../model/appchart.ts';
import { sha256 } from '../../model/bytes.ts';
import type { Chart } from '../../model/chart.ts';
import { type Place, type Problem, withWayOut } from '../../model/problem.ts';
import { type RuleId, SEVERITIES } from '../../model/rule-ids.ts';
import {
  checkReleaseSize,
  checkSettingsText,
  ignoresEpinio,
  NOT_FOR_EPINIO,
  type Rule,
  settingUse,
  undeclared,
  unread,
} from './chart.ts';
import { checkFields, checkImmutable, checkPods } from './controller.ts';
import { findLine } from './locate.ts';
import { checkBackends, checkRoutes } from './routes.ts';
import {
  HELM_FAILED,
  type KnownCluster,
  probe,
  probesFor,
  renderSamples,
  type Samples,
  type Scenario,
  scenariosFor,
} from './samples.ts';

/** A setting may well change the instances, the image or the routes, but never excuses these. */
const ALWAYS: Rule[] = [checkBackends, checkImmutable];
const CONTRACT: Rule[] = [...ALWAYS, checkPods, checkFields, checkRoutes];

/** Each place at which a render fails is reported for the first scenario that shows it. */
function listRenderFailures(
  rendered: Samples,
  scenarios: Scenario[],
  ruleOf: (scenario: Scenario, failure: HelmFailure) => RuleId,
) {
  const byPlace = new Map<string, Violation[]>();
  for (const scenario of scenarios) {
    const failure = rendered.getResult(scenario)?.failure;
    const place = `${failure?.source}:${failure?.line}`;
    if (!failure || byPlace.has(place)) continue;
    const [rule, fact] = [ruleOf(scenario, failure), `the chart does not render ${scenario.title}`];
    byPlace.set(
      place,
      splitFailure(failure).map((each) => rendered.failed(rule, fact, each)),
    );
  }
  return [...byPlace.values()].flat();
}

/** What these scenarios add to the `known` violations, each with the scenario that shows it. */
async function furtherViolations(rendered: Samples, scenarios: Scenario[], rules: Rule[], known: Violation[]) {
  const ids = new Set(known.map(({ id }) => id));
  const further: Violation[] = [];
  for (const scenario of scenarios) {
    const violations = (await rendered.violations(scenario, rules)).filter(({ id }) => !ids.has(id));
    for (const { id } of violations) ids.add(id);
    further.push(...violations.map((found) => ({ ...found, fact: `${scenario.title}, ${found.fact}` })));
  }
  return further;
}

/** A worker's chart may render its Service and routes only once a setting is on. */
function isOptional({ rule }: Violation, rendered: Samples, probes: Scenario[]): boolean {
  if (rule !== 'service' && rule !== 'route') return false;
  const subjects = probes.flatMap((each) => rendered.getSample(each) ?? []);
  return subjects.some((sample) => sample.main && ![...checkRoutes(sample)].some((found) => found.rule === rule));
}

async function checkRendered(
  helm: Helm,
  spec: AppChartSpec,
  chart: Chart,
  cluster: KnownCluster,
): Promise<Violation[]> {
  const use = settingUse(chart);
  const { imported, ...scenarios } = scenariosFor(spec, cluster.classes);
  const { busy, awkward } = scenarios;
  const settings = Object.keys(spec.settings).map((name) => ({ name, probes: probesFor(busy, spec, name) }));
  const suspects = [...new Map([...use.possible, ...use.named])]
    .filter(([name]) => !Object.hasOwn(spec.settings, name) && !/^(Values|Release|Chart)$/.test(name))
    .map(([name, action]) => ({ name, action, ...probe(busy, name, Object.fromEntries([[name, '7']]), 'text') }));
  const probes = settings.flatMap((setting) => setting.probes);
  const usual = Object.values(scenarios);
  const rendered = await renderSamples(
    helm,
    spec,
    chart,
    cluster,
    [busy, ...usual, imported],
    [...probes, ...suspects],
  );

  const sample = rendered.getSample(busy);
  const judged = [...usual, imported, ...(sample ? probes.filter(({ invented }) => invented !== 'text') : [])];
  const failures = listRenderFailures(rendered, judged, (scenario, { kind }) => {
    if (scenario === awkward) return 'env-value';
    return kind === 'refused' && probes.includes(scenario) ? 'setting-refused' : 'render';
  });
  // The linter renders too, so it would only meet the same failure, or the same time limit.
  const [lintErrors, ...each] = await Promise.all([
    sample ? lint(helm, chart, toHelmValues(busy.release)) : [],
    ...usual.map((scenario) => rendered.violations(scenario, CONTRACT)),
  ]);
  const violations = [...failures, ...each.flat()];
  if (!sample) return violations;

  const hasEffect = (scenario: Scenario) =>
    !isDeepStrictEqual(rendered.getResult(scenario)?.stable, rendered.getResult(busy)?.stable);
  // A setting that a template names may take effect only beside another one.
  const isNamed = (name: string) => use.named.has(name) || use.possible.has(name);
  return [
    ...violations.filter((found) => !isOptional(found, rendered, probes)),
    ...(await furtherViolations(rendered, [imported, ...probes], ALWAYS, violations)),
    ...checkReleaseSize(sample),
    ...(ignoresEpinio(sample) ? [NOT_FOR_EPINIO] : []),
    ...lintErrors.map((failure) => rendered.failed('lint', "Helm's linter refuses the chart", failure)),
    ...settings.filter(({ name, probes }) => !isNamed(name) && !probes.some(hasEffect)).map(({ name }) => unread(name)),
    ...suspects.filter(hasEffect).map(({ name, action }) => undeclared(name, action)),
  ];
}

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
  const problems = wanted.map((found) => toProblem(found, declared, chart));
  return [...new Map(problems.map((problem) => [JSON.stringify(problem), problem])).values()];
}

function locateViolation({ rule, source, field, line }: Violation, declared: DeclaredAppChart, chart: Chart): Place {
  if (rule === 'setting-unread') return declared.place;
  const inChart = (path: string) => posix.join(declared.chart?.directory ?? '.', path);
  // A subchart's file need not exist in the repository, but Chart.yaml says where it comes from.
  if (!source || source.startsWith('charts/')) return { file: inChart('Chart.yaml') };
  const found = field ? findLine(String(chart.files.get(source) ?? ''), field.object, field.path) : line;
  return { file: inChart(source), ...(found ? { line: found } : {}) };
}

function toProblem(found: Violation, declared: DeclaredAppChart, chart: Chart): Problem {
  const { rule, fact, advice, source } = found;
  const inside = source?.startsWith('charts/') ? ` (in ${source})` : '';
  return {
    severity: SEVERITIES[rule],
    rule,
    ...locateViolation(found, declared, chart),
    message: withWayOut(`${fact}${inside}`, advice),
    chart: declared.name,
    id: found.id === HELM_FAILED ? HELM_FAILED : sha256(found.id).slice(0, 16),
  };
}
