// Renders sample deploys of one chart, and finds what is wrong with each.
import type { AppChartSpec } from '../model/appchart.ts';
import type { Chart } from '../model/chart.ts';
import type { RuleId } from '../model/rule-ids.ts';
import { type Capabilities, sampleCapabilities } from '../render/capabilities.ts';
import type { Failure } from '../render/failure.ts';
import type { Helm } from '../render/helm.ts';
import type { Release } from '../render/release.ts';
import { stableRenderer } from '../render/stable.ts';
import { oneLine, vocabularyOf } from '../render/vocabulary.ts';
import { mainWorkload } from '../render/workload.ts';
import type { Finding } from '../validate/finding.ts';
import { createValidator, type Validator } from '../validate/validator.ts';
import type { Rule, Subject } from './rules/subject.ts';
import { type Classes, modestTwin, type Scenario } from './scenarios.ts';

/** What is known of the cluster and its Epinio. Samples stand in for the rest. */
export interface Cluster {
  capabilities?: Capabilities;
  validator?: Validator;
  classes?: Classes;
}

/** Helm installs the CRDs in `crds/` before it looks for the kinds of the other objects. */
function comesWithChart({ rule, field }: Finding, chart: Chart): boolean {
  const isDefinition = (path: string) => /^(charts\/[^/]+\/)*crds\//.test(path);
  const kind = rule === 'api-unserved' && field?.object.kind;
  return Boolean(kind && [...chart.files].some(([path, bytes]) => isDefinition(path) && bytes.includes(kind)));
}

function dependent(found: Finding, { epinio }: Release): Finding {
  const when =
    found.limit === 'length'
      ? `for an app named ${epinio.appName}, which depends on the length of an app's name, routes or configurations`
      : `for an app with ${epinio.replicaCount} instances`;
  return { ...found, rule: 'app-dependent', fact: `${found.fact} ${when}` };
}

export async function openJudge(
  helm: Helm,
  spec: AppChartSpec,
  chart: Chart,
  cluster: Cluster,
  all: readonly Scenario[],
) {
  const { capabilities = sampleCapabilities(chart), validator = createValidator() } = cluster;
  const render = stableRenderer({ helm, chart, capabilities });
  const results = await render(all.map(({ release }) => release));

  const samples = all.map(({ release }) => JSON.stringify([release.epinio, release.userConfig]));
  const mask = vocabularyOf([chart], [...samples, ...Object.keys(spec.values)]).masker(Object.values(spec.values));
  const quote = (text: string) => oneLine(mask(text));

  function subjectOf({ release }: Scenario): Subject | undefined {
    const objects = results.get(release)?.objects;
    return objects && { chart, release, objects, main: mainWorkload(objects, release.epinio.imageURL), quote };
  }

  /** A limit that only the sample exceeds is no fault of the chart. Real apps are checked with their own data. */
  async function validate(scenario: Scenario, { objects, release }: Subject): Promise<Finding[]> {
    const context = { namespace: release.namespace, quote };
    const findings = (await validator.check(objects, context)).filter((found) => !comesWithChart(found, chart));
    if (!findings.some(({ limit }) => limit)) return findings;
    const twin = modestTwin(scenario);
    const modest = (await render([twin])).get(twin)?.objects ?? [];
    const always = new Set((await validator.check(modest, context)).map(({ id }) => id));
    return findings.flatMap((found) => {
      if (!found.limit || always.has(found.id)) return [found];
      return scenario.sample === 'number' ? [] : [dependent(found, release)];
    });
  }

  return {
    subjectOf,
    resultOf: ({ release }: Scenario) => results.get(release),

    /** Nothing for a scenario that does not render. */
    async findings(scenario: Scenario, rules: readonly Rule[]): Promise<Finding[]> {
      const subject = subjectOf(scenario);
      if (!subject) return [];
      const refused = scenario.sample === 'text' ? [] : await validate(scenario, subject);
      return [...refused, ...rules.flatMap((rule) => [...rule(subject)])];
    },

    failed(rule: RuleId, fact: string, { kind, cause, source, line, inside }: Failure): Finding {
      const why = kind === 'cut-off' ? cause : quote(cause);
      // Helm's message can count lines.
      const id = [rule, source, fact, why.replace(/\d+/g, '')].join('\n');
      return { rule, id, source, line, fact: `${fact}: ${why}${inside ? ` (in ${inside})` : ''}` };
    },
  };
}

export type Judge = Awaited<ReturnType<typeof openJudge>>;
