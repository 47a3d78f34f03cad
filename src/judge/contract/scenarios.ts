// The deploys that `check` tries.

import {
  type EpinioValues,
  envOf,
  plainApp,
  type Release,
  routeOf,
  typedSettings,
  type UserConfig,
} from '../../epinio/release.ts';
import type { AppChartSpec } from '../../model/appchart.ts';
import { parseNumber, type Setting } from '../../model/setting.ts';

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
    routeOf('one.example.com'),
    { ...routeOf('two.example.com/shop'), secret: 'sample-route-secret' },
    { ...routeOf('two.example.com/api/v1'), secret: 'sample-route-secret' },
  ],
  env: envOf({ SAMPLE_FIRST: 'first', SAMPLE_SECOND: 'second' }),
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
export type Classes = Pick<EpinioValues, 'ingress' | 'gateway' | 'tlsIssuer'>;

export interface Scenario {
  /** Completes "the chart does not render …". */
  title: string;
  release: Release;
  /** The kind of setting value that was invented for it. The chart may well refuse a text, or turn it into nonsense. */
  sample?: 'text' | 'number';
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
  const routes = [routeOf('one.example.com')];
  return {
    bare: scenario('for a new app with no routes, environment or settings', {}),
    busy: scenario('for an app with routes, environment and configurations', busy),
    awkward: scenario('for environment values with quotes, signs or several lines', {
      ...busy,
      env: envOf(AWKWARD_ENV),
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
export function modestTwin({ release, sample }: Scenario): Release {
  const { epinio } = release;
  const configurations = epinio.configurations.slice(0, 1).map(() => 'db');
  return {
    ...release,
    namespace: 'dev',
    userConfig: sample === 'number' ? {} : release.userConfig,
    epinio: {
      ...epinio,
      appName: 'web',
      replicaCount: 1,
      routes: epinio.routes.slice(0, 1).map(() => routeOf('a.io')),
      configurations,
      configpaths: configurations.map((name) => ({ name, path: name })),
    },
  };
}

/** Values that the declaration allows. */
function samplesOf({ type, minimum, maximum, enum: choices }: Setting): string[] {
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
  sample: Scenario['sample'],
): Scenario {
  return {
    title: `with ${name} set to ${JSON.stringify(userConfig[name])}`,
    release: { ...release, userConfig },
    sample,
  };
}

export function probesFor(scenario: Scenario, spec: AppChartSpec, name: string): Scenario[] {
  const setting = spec.settings[name];
  return (setting ? samplesOf(setting) : []).flatMap((text) => {
    const userConfig = typedSettings(spec.settings, Object.fromEntries([[name, text]]));
    const number = typeof userConfig[name] === 'number' ? 'number' : undefined;
    return Object.hasOwn(userConfig, name)
      ? [probe(scenario, name, userConfig, text === SAMPLE_TEXT ? 'text' : number)]
      : [];
  });
}
