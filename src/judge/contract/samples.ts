// The sample deploys that `check` tries, and what Helm renders for each.

import {
  type EpinioValues,
  parseRoute,
  plainApp,
  type Release,
  toEnvList,
  typedSettings,
  type UserConfig,
} from '../../epinio/release.ts';
import { type HelmFailure, identifyFailure } from '../../helm/failure.ts';
import type { Helm } from '../../helm/helm.ts';
import { type Capabilities, listCrdFiles, sampleCapabilities } from '../../kube/capabilities.ts';
import { createValidator, type Validator } from '../../kube/validator.ts';
import type { Violation } from '../../kube/violation.ts';
import { mainWorkload } from '../../kube/workload.ts';
import { memoized } from '../../lib/memo.ts';
import type { AppChartSpec } from '../../model/appchart.ts';
import type { Chart } from '../../model/chart.ts';
import type { RuleId } from '../../model/rule-ids.ts';
import { parseNumber, type Setting } from '../../model/setting.ts';
import { createMask, oneLine } from '../../report/mask.ts';
import { deployRenderer } from '../render.ts';
import type { RenderedSample, Rule } from './chart.ts';

const MAX_ENUM_SAMPLES = 8;

/** Long enough for a release name of the full 53 characters. */
const APP = 'sample-application';

const AWKWARD_ENV = {
  AWKWARD_BOOL: 'true',
  AWKWARD_EMPTY: '',
  AWKWARD_JSON: '{"path": "C:\\\\temp", "it\'s": [1]}',
  AWKWARD_LINES: 'one\n  two: 2\n',
  AWKWARD_NULL: 'null',
  AWKWARD_NUMBER: '0755',
  AWKWARD_SIGNS: ' *a: b #c é ',
};

const BUSY: Partial<EpinioValues> = {
  replicaCount: 3,
  routes: [
    parseRoute('one.example.com'),
    { ...parseRoute('two.example.com/shop'), secret: 'sample-route-secret' },
    { ...parseRoute('two.example.com/api/v1'), secret: 'sample-route-secret' },
  ],
  env: toEnvList({ SAMPLE_FIRST: 'first', SAMPLE_SECOND: 'second' }),
  configurations: ['sample-database', 'sample-queue'],
  // The configuration of a service is mounted under the service's name.
  configpaths: [
    { name: 'sample-database', path: 'sample-service' },
    { name: 'sample-queue', path: 'sample-queue' },
  ],
  start: '1700000000123456789',
};

export const SAMPLE_TEXT = 'sample-text';

/** What Epinio's own configuration adds to every deploy. */
type Classes = Pick<EpinioValues, 'ingress' | 'gateway' | 'tlsIssuer'>;

export interface Scenario {
  /** Completes "the chart does not render …". */
  title: string;
  release: Release;
  /** The kind of setting value that was invented for it. The chart may well refuse a text, or turn it into nonsense. */
  invented?: 'text' | 'number';
}

/** Without the installation's `classes`, there are scenarios with and without them. */
export function scenariosFor(spec: AppChartSpec, classes?: Classes) {
  const [ingress, gateway] = ['sample-ingress-class', 'sample-gateway-class'];
  const scenario = (title: string, epinio: Partial<EpinioValues>): Scenario => ({
    title,
    release: {
      namespace: 'sample-namespace',
      isUpgrade: Object.keys(epinio).length > 0,
      epinio: {
        ...plainApp(APP),
        ...(classes ? { ...epinio, ingress: undefined, gateway: undefined, ...classes } : epinio),
      },
      chartConfig: spec.values,
      userConfig: {},
    },
  });
  const busy = { ...BUSY, ingress, gateway };
  const routes = [parseRoute('one.example.com')];
  return {
    bare: scenario('for a new app with no routes, environment or settings', {}),
    busy: scenario('for an app with routes, environment and configurations', busy),
    awkward: scenario('for environment values with quotes, signs or several lines', {
      ...busy,
      env: toEnvList(AWKWARD_ENV),
    }),
    stopped: scenario('for an app with one route and no instances', { replicaCount: 0, routes, gateway }),
    unclassed: scenario(
      classes ? 'for an app with one route' : 'where the installation names no ingress or gateway class',
      { routes },
    ),
    imported: scenario('for an image with no stage, pushed by a user whose name is an e-mail address', {
      ...busy,
      stageID: '',
      username: 'sample.user@example.com',
    }),
  };
}

/** The same deploy for an app with short names and one instance, and without an invented number. */
function withSmallValues({ release, invented }: Scenario): Release {
  const { epinio } = release;
  const configurations = epinio.configurations.slice(0, 1).map(() => 'db');
  return {
    ...release,
    namespace: 'dev',
    userConfig: invented === 'number' ? {} : release.userConfig,
    epinio: {
      ...epinio,
      appName: 'web',
      replicaCount: 1,
      routes: epinio.routes.slice(0, 1).map(() => parseRoute('a.io')),
      configurations,
      configpaths: configurations.map((name) => ({ name, path: name })),
    },
  };
}

/** Values that the declaration allows. */
function listSampleValues({ type, minimum, maximum, enum: choices }: Setting): string[] {
  if (type === 'bool') return ['true', 'false'];
  if (type === 'string') return choices?.length ? choices.slice(0, MAX_ENUM_SAMPLES) : [SAMPLE_TEXT];
  const lowest = parseNumber(minimum ?? '') ?? -Infinity;
  const highest = parseNumber(maximum ?? '') ?? Infinity;
  const sample = Math.min(highest, Math.max(lowest, 7));
  return [String(type === 'integer' ? (sample === highest ? Math.floor : Math.ceil)(sample) : sample)];
}

/** The scenario, with one setting. */
export function probe(
  { release }: Scenario,
  name: string,
  userConfig: UserConfig,
  invented: Scenario['invented'],
): Scenario {
  return {
    title: `with ${name} set to ${JSON.stringify(userConfig[name])}`,
    release: { ...release, userConfig },
    invented,
  };
}

export function probesFor(scenario: Scenario, spec: AppChartSpec, name: string): Scenario[] {
  const setting = spec.settings[name];
  return (setting ? listSampleValues(setting) : []).flatMap((text) => {
    const userConfig = typedSettings(spec.settings, Object.fromEntries([[name, text]]));
    const number = typeof userConfig[name] === 'number' ? 'number' : undefined;
    return Object.hasOwn(userConfig, name)
      ? [probe(scenario, name, userConfig, text === SAMPLE_TEXT ? 'text' : number)]
      : [];
  });
}

// Rendering and validating the samples

/** The id of a problem that says nothing about the chart, since Helm did not finish. */
export const HELM_FAILED = 'helm-failed';

/** What is known of the cluster and its Epinio. Samples stand in for the rest. */
export interface KnownCluster {
  capabilities?: Capabilities;
  validator?: Validator;
  classes?: Classes;
}

function comesWithChart({ rule, field }: Violation, chart: Chart): boolean {
  const kind = rule === 'api-unserved' && field?.object.kind;
  return Boolean(kind && listCrdFiles(chart).some((bytes) => bytes.includes(kind)));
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
  const getResult = (scenario: Scenario) =>
    renderer.has(deployFor(scenario)) ? renderer.getResult(deployFor(scenario)) : undefined;
  // The probes vary the first scenario. Where that fails, each would cost a Helm process, and tell nothing.
  await renderer.render(all.map(deployFor), { failures: usual.length - 1 });
  await renderer.render(usual.map(deployFor));
  if (getResult(usual[0])?.objects) await renderer.render(probes.map(deployFor));

  const samples = all.map(({ release }) => JSON.stringify([release.epinio, release.userConfig]));
  const mask = createMask(chart, Object.values(spec.values), [...samples, ...Object.keys(spec.values)]);
  const quote = (text: string) => oneLine(mask(text));

  function getSample(scenario: Scenario): RenderedSample | undefined {
    const [{ release }, objects] = [scenario, getResult(scenario)?.objects];
    return objects && { chart, release, objects, main: mainWorkload(objects, release.epinio.imageURL), quote };
  }

  /** A limit that only the sample exceeds is no fault of the chart. Real apps are checked with their own data. */
  async function validate(scenario: Scenario, { objects, release }: RenderedSample): Promise<Violation[]> {
    const context = { namespace: release.namespace, quote };
    const violations = (await validator.check(objects, context)).filter((found) => !comesWithChart(found, chart));
    if (!violations.some(({ limit }) => limit)) return violations;
    const twin = { chart, release: withSmallValues(scenario) };
    await renderer.render([twin]);
    const modest = renderer.getResult(twin).objects ?? [];
    const always = new Set((await validator.check(modest, context)).map(({ id }) => id));
    return violations.flatMap((found) => {
      if (!found.limit || always.has(found.id)) return [found];
      return scenario.invented === 'number' ? [] : [dependent(found, release)];
    });
  }

  return {
    getSample,
    getResult,

    /** Nothing for a scenario that does not render. */
    async violations(scenario: Scenario, rules: readonly Rule[]): Promise<Violation[]> {
      const sample = getSample(scenario);
      if (!sample) return [];
      const refused = scenario.invented === 'text' ? [] : await validate(scenario, sample);
      return [...refused, ...rules.flatMap((rule) => [...rule(sample)])];
    },

    failed(rule: RuleId, fact: string, failure: HelmFailure): Violation {
      const { kind, cause, source, line, inside } = failure;
      if (kind === 'cut-off') return { rule: 'render', id: HELM_FAILED, fact: cause };
      const why = quote(cause);
      const id = [rule, fact, identifyFailure({ ...failure, cause: why })].join('\n');
      return { rule, id, source, line, fact: `${fact}: ${why}${inside ? ` (in ${inside})` : ''}` };
    },
  };
}

export type Samples = Awaited<ReturnType<typeof renderSamples>>;
