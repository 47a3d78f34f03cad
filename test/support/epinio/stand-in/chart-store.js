import { createHash } from 'node:crypto';
import { FAILSAFE_SCHEMA, load } from 'js-yaml';
import { Parser } from 'tar';

// What Epinio's server does with the registry. It shares no code with src, so that the two check each other.

const MANIFEST_TYPE = 'application/vnd.oci.image.manifest.v1+json';

/** The text of a file at the top of a chart's archive, or undefined. */
export function fileIn(archive, name) {
  const chunks = [];
  const parser = new Parser({
    onReadEntry: (entry) =>
      entry.path.replace(/^[^/]+\//, '') === name ? entry.on('data', (data) => chunks.push(data)) : entry.resume(),
  });
  parser.on('error', () => {}).end(archive);
  return chunks.length > 0 ? Buffer.concat(chunks).toString() : undefined;
}

/** Chart.yaml of an archive, or undefined when it is no chart. */
export function metadataOf(archive) {
  const text = fileIn(archive, 'Chart.yaml');
  const metadata = text && load(text, { schema: FAILSAFE_SCHEMA });
  return metadata?.name && /^\d+\.\d+\.\d+/.test(metadata.version) ? metadata : undefined;
}

async function expectStatus(status, pending) {
  const response = await pending;
  if (response.status !== status) throw new Error(`the registry answered ${response.status}`);
  return response;
}

export async function storeChart({ registry, repository }, name, archive, metadata) {
  const base = `/v2/${repository(name)}`;
  async function upload(mediaType, body) {
    const digest = `sha256:${createHash('sha256').update(body).digest('hex')}`;
    const { headers } = await expectStatus(202, registry.request('POST', `${base}/blobs/uploads/`));
    await expectStatus(201, registry.request('PUT', `${headers.location}&digest=${digest}`, { body }));
    return { mediaType, digest, size: body.length };
  }
  const body = JSON.stringify({
    schemaVersion: 2,
    config: await upload('application/vnd.cncf.helm.config.v1+json', Buffer.from(JSON.stringify(metadata))),
    layers: [await upload('application/vnd.cncf.helm.chart.content.v1.tar+gzip', archive)],
  });
  const path = `${base}/manifests/${metadata.version.replaceAll('+', '_')}`;
  await expectStatus(201, registry.request('PUT', path, { body, headers: { 'content-type': MANIFEST_TYPE } }));
}

/** A registry that refuses deletes keeps the chart; any other failure throws. */
export async function removeChart({ registry, repository, tags }, name) {
  const base = `/v2/${repository(name)}/manifests`;
  for (const tag of await tags(name)) {
    const { headers } = await expectStatus(200, registry.request('HEAD', `${base}/${tag}`));
    const { status } = await registry.request('DELETE', `${base}/${headers['docker-content-digest']}`);
    if ([401, 403, 405].includes(status)) return;
    if (status !== 202) throw new Error(`the registry answered ${status}`);
  }
}

/** For a new AppChart: an earlier one's chart of the same version is cleared out, with all its other tags. */
export async function storeFirstChart(installation, name, archive, metadata) {
  const isLeftOver = (await installation.tags(name)).includes(metadata.version.replaceAll('+', '_'));
  if (isLeftOver) await removeChart(installation, name);
  await storeChart(installation, name, archive, metadata);
}
