// What Epinio hands to Helm for one deploy.
import { createHash } from 'node:crypto';
import type { RoutingCertificate } from '../model/evidence.ts';
import { readSetting, type Setting } from '../model/setting.ts';

export interface Route {
  id: string;
  domain: string;
  path: string;
  secret?: string;
}

export interface EpinioValues {
  appName: string;
  configurations: string[];
  configpaths: { name: string; path: string }[];
  env: { name: string; value: string; origin: '' }[];
  imageURL: string;
  ingress?: string;
  gateway?: string;
  replicaCount: number;
  routes: Route[];
  stageID: string;
  start?: string;
  tlsIssuer: string;
  username: string;
}

export type UserConfig = Record<string, string | number | boolean>;

export interface Release {
  namespace: string;
  isUpgrade: boolean;
  epinio: EpinioValues;
  chartConfig: Record<string, string>;
  userConfig: UserConfig;
}

export const VALUE_KEYS = ['epinio', 'chartConfig', 'userConfig'] as const;

/** Epinio leaves out the maps that are empty. */
export function toHelmValues(release: Release): Record<string, object> {
  return Object.fromEntries(
    VALUE_KEYS.filter((key) => Object.keys(release[key]).length > 0).map((key) => [key, release[key]]),
  );
}

export function releaseName(appName: string): string {
  const safe = appName
    .replace(/^\d+/, '')
    .replaceAll('_', '-')
    .toLowerCase()
    .replace(/[^-a-z0-9]/g, '')
    .replace(/^-+|-+$/g, '');
  return [safe.slice(0, 12), createHash('sha1').update(appName).digest('hex')].filter(Boolean).join('-');
}

/** The labels by which Epinio finds an app's Pods and routes: each key, its value, and how a template gets that. */
export function listAppLabels(appName: string, namespace: string): [key: string, value: string, from: string][] {
  return [
    ['app.kubernetes.io/name', appName, '.Values.epinio.appName'],
    ['app.kubernetes.io/part-of', namespace, '.Release.Namespace'],
    ['app.kubernetes.io/component', 'application', '"application"'],
  ];
}

/** The exact name wins, then the longest wildcard. Unlike in TLS, `*` also spans dots. */
function secretFor(domain: string, certificates: readonly RoutingCertificate[]): string | undefined {
  const offers = certificates.flatMap(({ secret, domains }) => domains.map((name) => ({ secret, name })));
  const wildcards = offers.filter(({ name }) => name.startsWith('*') && domain.endsWith(name.slice(1)));
  const exact = offers.findLast(({ name }) => name === domain);
  return (exact ?? wildcards.sort((a, b) => a.name.length - b.name.length).at(-1))?.secret;
}

/** From `domain` or `domain/path`. */
export function parseRoute(text: string): Route {
  const [domain = '', ...steps] = text.split('/');
  const path = `/${steps.join('/')}`;
  return { id: `${domain}${path}`.replace(/\/$/, '').replaceAll('/', '.'), domain, path };
}

export function buildRoutes(texts: readonly string[], certificates: readonly RoutingCertificate[]): Route[] {
  return texts.map(parseRoute).map((route) => {
    const secret = secretFor(route.domain, certificates);
    return secret ? { ...route, secret } : route;
  });
}

export function toEnvList(variables: Record<string, string>): EpinioValues['env'] {
  return Object.entries(variables)
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([name, value]) => ({ name, value, origin: '' }));
}

/** The least that Epinio ever passes. Each value is distinct, so that its effect can be found in the output. */
export function plainApp(appName: string): EpinioValues {
  return {
    appName,
    configurations: [],
    configpaths: [],
    env: [],
    imageURL: 'registry.example.com/apps/sample-image:sample-tag',
    replicaCount: 1,
    routes: [],
    stageID: 'sample-stage',
    tlsIssuer: 'sample-issuer',
    username: 'sample-user',
  };
}

/** Without those that Epinio would refuse. Helm reads every number as a float. */
export function typedSettings(declared: Record<string, Setting>, settings: Record<string, string>): UserConfig {
  const typed = Object.entries(settings).flatMap(([name, text]) => {
    const result = readSetting(declared, name, text);
    return 'refused' in result ? [] : [[name, typeof result.value === 'bigint' ? Number(result.value) : result.value]];
  });
  return Object.fromEntries(typed);
}
