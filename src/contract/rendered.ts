import { isDeepStrictEqual } from 'node:util';
import type { AppChartSpec } from '../model/appchart.ts';
import type { Chart } from '../model/chart.ts';
import type { RuleId } from '../model/rule-ids.ts';
import type { Failure } from '../render/failure.ts';
import type { Helm } from '../render/helm.ts';
import { lint } from '../render/lint.ts';
import type { Finding } from '../validate/finding.ts';
import { type Cluster, type Judge, openJudge } from './judge.ts';
import { checkBackends } from './rules/backends.ts';
import { checkReleaseSize, ignoresEpinio, NOT_FOR_EPINIO } from './rules/chart.ts';
import { checkFields } from './rules/fields.ts';
import { checkPods } from './rules/pods.ts';
import { checkRoutes } from './rules/routes.ts';
import { checkImmutable } from './rules/selector.ts';
import { settingUse, undeclared, unread } from './rules/settings.ts';
import type { Rule } from './rules/subject.ts';
import { probe, probesFor, type Scenario, scenariosFor } from './scenarios.ts';

/** A setting may well change the instances, the image or the routes, but never excuses these. */
const ALWAYS: Rule[] = [checkBackends, checkImmutable];
const CONTRACT: Rule[] = [...ALWAYS, checkPods, checkFields, checkRoutes];

/** One finding for each place at which a render fails. */
function failuresOf(judge: Judge, scenarios: Scenario[], ruleOf: (scenario: Scenario, failure: Failure) => RuleId) {
  const byPlace = new Map<string, Finding>();
  for (const scenario of scenarios) {
    const failure = judge.resultOf(scenario)?.failure;
    const place = `${failure?.source}:${failure?.line}`;
    if (!failure || byPlace.has(place)) continue;
    byPlace.set(place, judge.failed(ruleOf(scenario, failure), `the chart does not render ${scenario.title}`, failure));
  }
  return [...byPlace.values()];
}

/** What these scenarios add to the `known` findings, each with the scenario that shows it. */
async function furtherFindings(judge: Judge, scenarios: Scenario[], rules: Rule[], known: Finding[]) {
  const ids = new Set(known.map(({ id }) => id));
  const further: Finding[] = [];
  for (const scenario of scenarios) {
    const findings = (await judge.findings(scenario, rules)).filter(({ id }) => !ids.has(id));
    for (const { id } of findings) ids.add(id);
    further.push(...findings.map((found) => ({ ...found, fact: `${scenario.title}, ${found.fact}` })));
  }
  return further;
}

/** A worker's chart may render its Service and routes only once a setting is on. */
function isOptional({ rule }: Finding, judge: Judge, probes: Scenario[]): boolean {
  if (rule !== 'service' && rule !== 'route') return false;
  const subjects = probes.flatMap((each) => judge.subjectOf(each) ?? []);
  return subjects.some((subject) => subject.main && ![...checkRoutes(subject)].some((found) => found.rule === rule));
}

export async function checkRendered(
  helm: Helm,
  spec: AppChartSpec,
  chart: Chart,
  cluster: Cluster,
): Promise<Finding[]> {
  const use = settingUse(chart);
  const { imported, ...scenarios } = scenariosFor(spec, cluster.classes);
  const { busy, awkward } = scenarios;
  const settings = Object.keys(spec.settings).map((name) => ({ name, probes: probesFor(busy, spec, name) }));
  const suspects = [...new Map([...use.possible, ...use.named])]
    .filter(([name]) => !Object.hasOwn(spec.settings, name) && !/^(Values|Release|Chart)$/.test(name))
    .map(([name, action]) => ({ name, action, ...probe(busy, name, Object.fromEntries([[name, '7']]), 'text') }));
  const probes = settings.flatMap((setting) => setting.probes);
  const usual = Object.values(scenarios);
  const judge = await openJudge(helm, spec, chart, cluster, [...usual, imported, ...probes, ...suspects]);

  const subject = judge.subjectOf(busy);
  const judged = [...usual, imported, ...(subject ? probes.filter(({ sample }) => sample !== 'text') : [])];
  const failures = failuresOf(judge, judged, (scenario, { kind }) => {
    if (scenario === awkward) return 'env-value';
    return kind === 'refused' && probes.includes(scenario) ? 'setting-refused' : 'render';
  });
  // The linter renders too, so it would only meet the same failure, or the same time limit.
  const [lintErrors, ...each] = await Promise.all([
    subject ? lint(helm, chart, busy.release) : [],
    ...usual.map((scenario) => judge.findings(scenario, CONTRACT)),
  ]);
  const findings = [...failures, ...each.flat()];
  if (!subject) return findings;

  const hasEffect = (scenario: Scenario) =>
    !isDeepStrictEqual(judge.resultOf(scenario)?.stable, judge.resultOf(busy)?.stable);
  // A setting that a template names may take effect only beside another one.
  const isNamed = (name: string) => use.named.has(name) || use.possible.has(name);
  return [
    ...findings.filter((found) => !isOptional(found, judge, probes)),
    ...(await furtherFindings(judge, [imported, ...probes], ALWAYS, findings)),
    ...checkReleaseSize(subject),
    ...(ignoresEpinio(subject) ? [NOT_FOR_EPINIO] : []),
    ...lintErrors.map((failure) => judge.failed('lint', "Helm's linter refuses the chart", failure)),
    ...settings.filter(({ name, probes }) => !isNamed(name) && !probes.some(hasEffect)).map(({ name }) => unread(name)),
    ...suspects.filter(hasEffect).map(({ name, action }) => undeclared(name, action)),
  ];
}
