// Helm's releases, and the Secrets in which Epinio keeps the rest of an app.

import { X509Certificate } from 'node:crypto';
import { gunzipSync } from 'node:zlib';
import { dump } from 'js-yaml';
import { loadMetadata } from '../chart/metadata.ts';
import { hashStoredFile } from '../epinio/app-state.ts';
import { releaseName, VALUE_KEYS } from '../epinio/release.ts';
import { type Data, listAt, mapAt, mapValues, parseObject, readLabel, textAt } from '../lib/data.ts';
import type { App } from '../model/appchart.ts';
import { fromBase64 } from '../model/bytes.ts';
import type { Chart } from '../model/chart.ts';
import type { AppData, HelmRelease, RoutingCertificate } from '../model/evidence.ts';
import type { Target } from '../model/target.ts';

const MAX_RELEASE_BYTES = 64 * 1024 * 1024;

function unpackRelease(secret: Data): Data | undefined {
  const packed = Buffer.from(fromBase64(textAt(secret, 'data', 'release')), 'base64');
  try {
    return parseObject(gunzipSync(packed, { maxOutputLength: MAX_RELEASE_BYTES }).toString());
  } catch {
    return undefined;
  }
}

/** The last of a release's revisions. Undefined when there is none that Helm could read. */
export function lastRelease(revisions: readonly Data[]): HelmRelease | undefined {
  const [last] = revisions.toSorted((a, b) => Number(readLabel(b, 'version')) - Number(readLabel(a, 'version')));
  const release = last && unpackRelease(last);
  if (!release) return undefined;
  const hooks = listAt(release, 'hooks').map(
    (hook) => `---\n# Source: ${textAt(hook, 'path')}\n${textAt(hook, 'manifest')}\n`,
  );
  const isRollback = textAt(release, 'info', 'description').startsWith('Rollback');
  const files = [...listAt(release, 'chart', 'templates'), ...listAt(release, 'chart', 'files')];
  return {
    chart: textAt(release, 'chart', 'metadata', 'name'),
    version: textAt(release, 'chart', 'metadata', 'version'),
    status: textAt(release, 'info', 'status'),
    deployedAt: isRollback ? undefined : Date.parse(textAt(release, 'info', 'last_deployed')) || undefined,
    revision: Number(textAt(release, 'version')),
    manifest: [textAt(release, 'manifest'), ...hooks].join('\n'),
    values: mapAt(release, 'config'),
    defaults: mapAt(release, 'chart', 'values'),
    files: new Map(files.map((file) => [textAt(file, 'name'), hashStoredFile(textAt(file, 'data'))])),
  };
}

/** A service's configurations are mounted under the service's name, and numbered from the second on. */
function mounted(names: readonly string[], origins: ReadonlyMap<string, string>): AppData['configurations'] {
  return names.toSorted().map((name, index, sorted) => {
    const origin = origins.get(name);
    if (!origin) return { name, path: name };
    const earlier = sorted.slice(0, index).filter((other) => origins.get(other) === origin).length;
    return { name, path: earlier > 0 ? `${origin}-${earlier + 1}` : origin };
  });
}

/** `origins` gives the service that a configuration comes from. Undefined when the app has none of these Secrets. */
export function readAppData(secrets: readonly Data[], origins: ReadonlyMap<string, string>): AppData | undefined {
  if (secrets.length === 0) return undefined;
  const [environment, scaling, bound] = ['environment', 'scaling', 'configuration'].map((area) => {
    const secret = secrets.find((each) => readLabel(each, 'epinio.io/area') === area);
    return (
      secret && (mapValues(mapAt(secret, 'data'), (value) => fromBase64(String(value ?? ''))) as Record<string, string>)
    );
  });
  return {
    environment,
    instances: /^\d+$/.test(scaling?.desired ?? '') ? Number(scaling?.desired) : undefined,
    configurations: bound && mounted(Object.keys(bound), origins),
  };
}

function readCertificate(secret: Data): RoutingCertificate {
  const { subjectAltName = '' } = new X509Certificate(fromBase64(textAt(secret, 'data', 'tls.crt')));
  const domains = subjectAltName.split(', ').flatMap((entry) => /^DNS:(.*)/.exec(entry)?.[1] ?? []);
  return { secret: textAt(secret, 'metadata', 'name'), domains };
}

/** If one of a namespace's routing Secrets holds no certificate, Epinio uses none of them. */
export function readCertificates(secrets: readonly Data[]): RoutingCertificate[] {
  try {
    return secrets.map(readCertificate);
  } catch {
    return [];
  }
}

// A Helm release holds a copy of its chart. For a file on Epinio's server, it is the only copy that can be reached.

const MAX_APPS_TRIED = 10;

/** Undefined for a chart with dependencies, since a release does not store subcharts. */
function chartIn(release: Data): Chart | undefined {
  const chart = mapAt(release, 'chart');
  if (listAt(chart, 'metadata', 'dependencies').length > 0) return undefined;
  // An upgrade that reuses values copies the app's own, with its environment, into the chart's defaults.
  const isApps = (key: string) => release.version !== 1 && VALUE_KEYS.some((each) => each === key);
  const defaults = mapValues(mapAt(chart, 'values'), (value, key) => (isApps(key) ? {} : value));
  const files = new Map([
    ['Chart.yaml', Buffer.from(dump(chart.metadata))],
    ['values.yaml', Buffer.from(dump(defaults))],
  ]);
  const schema = { name: 'values.schema.json', data: chart.schema };
  for (const file of [...listAt(chart, 'templates'), ...listAt(chart, 'files'), ...(chart.schema ? [schema] : [])]) {
    files.set(textAt(file, 'name'), Buffer.from(textAt(file, 'data'), 'base64'));
  }
  return { metadata: loadMetadata(files), files };
}

/** The chart that one of `apps` last deployed. */
export async function releasedChart(target: Target, apps: readonly App[]): Promise<Chart | undefined> {
  const cluster = await target.cluster?.();
  for (const { namespace, name } of apps.slice(0, MAX_APPS_TRIED)) {
    const labels = `owner=helm,status=deployed,name=${releaseName(name)}`;
    const [secret] = (await cluster?.list({ apiVersion: 'v1', plural: 'secrets', namespace }, { labels }))?.value ?? [];
    const release = secret && unpackRelease(secret);
    const chart = release && chartIn(release);
    if (chart) return chart;
  }
  return undefined;
}
