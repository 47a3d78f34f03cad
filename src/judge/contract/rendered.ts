import { isDeepStrictEqual } from 'node:util';
import { type Release, valuesOf } from '../../epinio/release.ts';
import { type Failure, lint } from '../../helm/failure.ts';
import type { Helm } from '../../helm/helm.ts';
import { type Capabilities, sampleCapabilities } from '../../kube/capabilities.ts';
import { createValidator, type Validator } from '../../kube/validator.ts';
import type { Violation } from '../../kube/violation.ts';
import { mainWorkload } from '../../kube/workload.ts';
import { memoized } from '../../lib/memo.ts';
import type { AppChartSpec } from '../../model/appchart.ts';
import type { Chart } from '../../model/chart.ts';
import type { RuleId } from '../../model/rule-ids.ts';
import { createMask, oneLine } from '../../report/mask.ts';
import { deployRenderer } from '../render.ts';
import {
  checkReleaseSize,
  ignoresEpinio,
  NOT_FOR_EPINIO,
  type Rule,
  type Subject,
  settingUse,
  undeclared,
  unread,
} from './chart.ts';
import { checkFields, checkImmutable, checkPods } from './pods.ts';
import { checkBackends, checkRoutes } from './routes.ts';
import { type Classes, modestTwin, probe, probesFor, type Scenario, scenariosFor } from './scenarios.ts';

/** The id of a problem that says nothing about the chart, since Helm did not finish. */
export const HELM_FAILED = 'helm-failed';

/** A setting may well change the instances, the image or the routes, but never excuses these. */
const ALWAYS: Rule[] = [checkBackends, checkImmutable];
const CONTRACT: Rule[] = [...ALWAYS, checkPods, checkFields, checkRoutes];

/** One violation for each place at which a render fails. */
function failuresOf(
  rendered: Samples,
  scenarios: Scenario[],
  ruleOf: (scenario: Scenario, failure: Failure) => RuleId,
) {
  const byPlace = new Map<string, Violation>();
  for (const scenario of scenarios) {
    const failure = rendered.resultOf(scenario)?.failure;
    const place = `${failure?.source}:${failure?.line}`;
    if (!failure || byPlace.has(place)) continue;
    byPlace.set(
      place,
      rendered.failed(ruleOf(scenario, failure), `the chart does not render ${scenario.title}`, failure),
    );
  }
  return [...byPlace.values()];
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
  const subjects = probes.flatMap((each) => rendered.subjectOf(each) ?? []);
  return subjects.some((subject) => subject.main && ![...checkRoutes(subject)].some((found) => found.rule === rule));
}

export async function checkRendered(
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

  const subject = rendered.subjectOf(busy);
  const judged = [...usual, imported, ...(subject ? probes.filter(({ sample }) => sample !== 'text') : [])];
  const failures = failuresOf(rendered, judged, (scenario, { kind }) => {
    if (scenario === awkward) return 'env-value';
    return kind === 'refused' && probes.includes(scenario) ? 'setting-refused' : 'render';
  });
  // The linter renders too, so it would only meet the same failure, or the same time limit.
  const [lintErrors, ...each] = await Promise.all([
    subject ? lint(helm, chart, valuesOf(busy.release)) : [],
    ...usual.map((scenario) => rendered.violations(scenario, CONTRACT)),
  ]);
  const violations = [...failures, ...each.flat()];
  if (!subject) return violations;

  const hasEffect = (scenario: Scenario) =>
    !isDeepStrictEqual(rendered.resultOf(scenario)?.stable, rendered.resultOf(busy)?.stable);
  // A setting that a template names may take effect only beside another one.
  const isNamed = (name: string) => use.named.has(name) || use.possible.has(name);
  return [
    ...violations.filter((found) => !isOptional(found, rendered, probes)),
    ...(await furtherViolations(rendered, [imported, ...probes], ALWAYS, violations)),
    ...checkReleaseSize(subject),
    ...(ignoresEpinio(subject) ? [NOT_FOR_EPINIO] : []),
    ...lintErrors.map((failure) => rendered.failed('lint', "Helm's linter refuses the chart", failure)),
    ...settings.filter(({ name, probes }) => !isNamed(name) && !probes.some(hasEffect)).map(({ name }) => unread(name)),
    ...suspects.filter(hasEffect).map(({ name, action }) => undeclared(name, action)),
  ];
}

// Renders sample deploys of one chart, and finds what is wrong with each.

/** What is known of the cluster and its Epinio. Samples stand in for the rest. */
export interface KnownCluster {
  capabilities?: Capabilities;
  validator?: Validator;
  classes?: Classes;
}

/** Helm installs the CRDs in `crds/` before it looks for the kinds of the other objects. */
function comesWithChart({ rule, field }: Violation, chart: Chart): boolean {
  const isDefinition = (path: string) => /^(charts\/[^/]+\/)*crds\//.test(path);
  const kind = rule === 'api-unserved' && field?.object.kind;
  return Boolean(kind && [...chart.files].some(([path, bytes]) => isDefinition(path) && bytes.includes(kind)));
}

function dependent(found: Violation, { epinio }: Release): Violation {
  const when =
    found.limit === 'length'
      ? `for an app named ${epinio.appName}, which depends on the length of an app's name, routes or configurations`
      : `for an app with ${epinio.replicaCount} instances`;
  return { ...found, rule: 'app-dependent', fact: `${found.fact} ${when}` };
}

export async function renderSamples(
  helm: Helm,
  spec: AppChartSpec,
  chart: Chart,
  cluster: KnownCluster,
  usual: readonly [Scenario, ...Scenario[]],
  probes: readonly Scenario[],
) {
  const { capabilities = sampleCapabilities(chart), validator = createValidator() } = cluster;
  const renderer = deployRenderer(helm, capabilities);
  const all = [...new Set([...usual, ...probes])];
  const deployFor = memoized(({ release }: Pick<Scenario, 'release'>) => ({ chart, release }));
  const resultOf = (scenario: Scenario) =>
    renderer.has(deployFor(scenario)) ? renderer.resultOf(deployFor(scenario)) : undefined;
  // The probes vary the first scenario. Where that fails, each would cost a Helm process, and tell nothing.
  await renderer.render(all.map(deployFor), { failures: usual.length - 1 });
  await renderer.render(usual.map(deployFor));
  if (resultOf(usual[0])?.objects) await renderer.render(probes.map(deployFor));

  const samples = all.map(({ release }) => JSON.stringify([release.epinio, release.userConfig]));
  const mask = createMask(chart, Object.values(spec.values), [...samples, ...Object.keys(spec.values)]);
  const quote = (text: string) => oneLine(mask(text));

  function subjectOf(scenario: Scenario): Subject | undefined {
    const [{ release }, objects] = [scenario, resultOf(scenario)?.objects];
    return objects && { chart, release, objects, main: mainWorkload(objects, release.epinio.imageURL), quote };
  }

  /** A limit that only the sample exceeds is no fault of the chart. Real apps are checked with their own data. */
  async function validate(scenario: Scenario, { objects, release }: Subject): Promise<Violation[]> {
    const context = { namespace: release.namespace, quote };
    const violations = (await validator.check(objects, context)).filter((found) => !comesWithChart(found, chart));
    if (!violations.some(({ limit }) => limit)) return violations;
    const twin = { chart, release: modestTwin(scenario) };
    await renderer.render([twin]);
    const modest = renderer.resultOf(twin).objects ?? [];
    const always = new Set((await validator.check(modest, context)).map(({ id }) => id));
    return violations.flatMap((found) => {
      if (!found.limit || always.has(found.id)) return [found];
      return scenario.sample === 'number' ? [] : [dependent(found, release)];
    });
  }

  return {
    subjectOf,
    resultOf,

    /** Nothing for a scenario that does not render. */
    async violations(scenario: Scenario, rules: readonly Rule[]): Promise<Violation[]> {
      const subject = subjectOf(scenario);
      if (!subject) return [];
      const refused = scenario.sample === 'text' ? [] : await validate(scenario, subject);
      return [...refused, ...rules.flatMap((rule) => [...rule(subject)])];
    },

    failed(rule: RuleId, fact: string, { kind, cause, source, line, inside }: Failure): Violation {
      if (kind === 'cut-off') return { rule: 'render', id: HELM_FAILED, fact: cause };
      const why = quote(cause);
      // Helm's message can count lines.
      const id = [rule, source, fact, why.replace(/\d+/g, '')].join('\n');
      return { rule, id, source, line, fact: `${fact}: ${why}${inside ? ` (in ${inside})` : ''}` };
    },
  };
}

export type Samples = Awaited<ReturnType<typeof renderSamples>>;
