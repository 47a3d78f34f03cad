// The deploys that `check` tries.
import type { AppChartSpec } from '../model/appchart.ts';
import { parseNumber, type Setting } from '../model/setting.ts';
import {
  type EpinioValues,
  envOf,
  plainApp,
  type Release,
  routeOf,
  typedSettings,
  type UserConfig,
} from '../render/release.ts';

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
  // Epinio mounts the configuration of a service at two paths.
  configpaths: [
    { name: 'sample-database', path: 'sample-database' },
    { name: 'sample-database', path: 'sample-service' },
    { name: 'sample-queue', path: 'sample-queue' },
  ],
  ingress: 'sample-ingress-class',
  gateway: 'sample-gateway-class',
  start: '1700000000123456789',
};

export interface Scenario {
  /** Completes "the chart does not render …". */
  title: string;
  release: Release;
}

export interface Probe extends Scenario {
  /** The value is a guess that the chart may well refuse, or turn into nonsense. */
  isGuess: boolean;
}

function deploy(spec: AppChartSpec, epinio: Partial<EpinioValues>, userConfig: UserConfig = {}): Release {
  return {
    namespace: 'sample-namespace',
    isUpgrade: Object.keys(epinio).length > 0,
    epinio: { ...plainApp(APP), ...epinio },
    chartConfig: spec.values,
    userConfig,
  };
}

export function scenariosFor(spec: AppChartSpec) {
  const scenario = (title: string, epinio: Partial<EpinioValues>): Scenario => ({
    title,
    release: deploy(spec, epinio),
  });
  return {
    bare: scenario('for a new app with no routes, environment or settings', {}),
    busy: scenario('for an app with routes, environment and configurations', BUSY),
    awkward: scenario('for environment values with quotes, signs or several lines', {
      ...BUSY,
      env: envOf(AWKWARD_ENV),
    }),
    stopped: scenario('for an app with one route and no instances', {
      replicaCount: 0,
      routes: [routeOf('one.example.com')],
      gateway: BUSY.gateway,
    }),
    unclassed: scenario('where the installation names no ingress or gateway class', {
      routes: [routeOf('one.example.com')],
    }),
  };
}

/** Values that the declaration allows. */
function samplesOf({ type, minimum, maximum, enum: choices }: Setting): string[] {
  if (type === 'bool') return ['true', 'false'];
  if (type === 'string') return choices?.length ? choices.slice(0, MAX_ENUM_SAMPLES) : ['sample-text'];
  const lowest = parseNumber(minimum ?? '') ?? -Infinity;
  const highest = parseNumber(maximum ?? '') ?? Infinity;
  const sample = Math.min(highest, Math.max(lowest, 7));
  return [String(type === 'integer' ? (sample === highest ? Math.floor : Math.ceil)(sample) : sample)];
}

export function probe(spec: AppChartSpec, name: string, userConfig: UserConfig, isGuess: boolean): Probe {
  const title = `with ${name} set to ${JSON.stringify(userConfig[name])}`;
  return { title, release: deploy(spec, BUSY, userConfig), isGuess };
}

/** The busy app, with one setting each. */
export function probesFor(spec: AppChartSpec, name: string, setting: Setting): Probe[] {
  return samplesOf(setting).flatMap((text) => {
    const userConfig = typedSettings(spec.settings, Object.fromEntries([[name, text]]));
    return userConfig ? [probe(spec, name, userConfig, setting.type === 'string' && !setting.enum?.length)] : [];
  });
}
