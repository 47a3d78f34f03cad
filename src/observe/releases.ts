// Helm's releases, and the Secrets in which Epinio keeps the rest of an app.
import { gunzipSync } from 'node:zlib';
import { hashStoredFile } from '../epinio/standing.ts';
import { type Data, fromBase64, labelOf, listAt, mapAt, mapValues, parseObject, textAt } from '../lib/data.ts';
import type { AppData, HelmRelease } from '../model/evidence.ts';

const MAX_RELEASE_BYTES = 64 * 1024 * 1024;

export function unpackRelease(secret: Data): Data | undefined {
  const packed = Buffer.from(fromBase64(textAt(secret, 'data', 'release')), 'base64');
  try {
    return parseObject(gunzipSync(packed, { maxOutputLength: MAX_RELEASE_BYTES }).toString());
  } catch {
    return undefined;
  }
}

/** The last of a release's revisions. Undefined when there is none that Helm could read. */
export function lastRelease(revisions: readonly Data[]): HelmRelease | undefined {
  const [last] = revisions.toSorted((a, b) => Number(labelOf(b, 'version')) - Number(labelOf(a, 'version')));
  const release = last && unpackRelease(last);
  if (!release) return undefined;
  const hooks = listAt(release, 'hooks').map(
    (hook) => `---\n# Source: ${textAt(hook, 'path')}\n${textAt(hook, 'manifest')}\n`,
  );
  const files = [...listAt(release, 'chart', 'templates'), ...listAt(release, 'chart', 'files')];
  return {
    chart: textAt(release, 'chart', 'metadata', 'name'),
    version: textAt(release, 'chart', 'metadata', 'version'),
    status: textAt(release, 'info', 'status'),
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
export function appDataOf(secrets: readonly Data[], origins: ReadonlyMap<string, string>): AppData | undefined {
  if (secrets.length === 0) return undefined;
  const [environment, scaling, bound] = ['environment', 'scaling', 'configuration'].map((area) => {
    const secret = secrets.find((each) => labelOf(each, 'epinio.io/area') === area);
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
