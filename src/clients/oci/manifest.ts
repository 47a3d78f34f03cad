import { isMap, parseJson } from '../../lib/data.ts';
import { sha256 } from '../../model/bytes.ts';
import type { ChartMetadata } from '../../model/chart.ts';

export const MANIFEST_TYPE = 'application/vnd.oci.image.manifest.v1+json';
const CONFIG_TYPE = 'application/vnd.cncf.helm.config.v1+json';
const LAYER_TYPE = 'application/vnd.cncf.helm.chart.content.v1.tar+gzip';
const LEGACY_LAYER_TYPE = 'application/tar+gzip';
const ANNOTATION = 'org.opencontainers.image.';

/** The ids of the installation that stored a chart, joined by commas. */
export const INSTALLATION_ANNOTATION = 'chartsync.v1.installation';

export interface OciBlob {
  bytes: Buffer;
  digest: string;
}

export interface ChartArtifact {
  manifest: OciBlob;
  config: OciBlob;
  layer: OciBlob;
}

export function sha256Digest(bytes: Uint8Array | string): string {
  return `sha256:${sha256(bytes)}`;
}

/** Only what passes this goes into a URL or a file name. */
export function isDigest(value: unknown): value is string {
  return typeof value === 'string' && /^sha256:[0-9a-f]{64}$/.test(value);
}

export function toBlob(bytes: Buffer): OciBlob {
  return { bytes, digest: sha256Digest(bytes) };
}

export function toDescriptor(mediaType: string, { digest, bytes }: OciBlob) {
  return { mediaType, digest, size: bytes.length };
}

function listOf(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}

/** Helm's annotations without `created`, so that one archive always has one manifest in one installation. */
function buildAnnotations(metadata: ChartMetadata, installation: readonly string[]): Record<string, unknown> {
  const authors = listOf(metadata.maintainers)
    .filter(isMap)
    .map(({ name, email }) => [name, email && `(${email})`].filter(Boolean).join(' '));
  const entries = Object.entries({
    [`${ANNOTATION}description`]: metadata.description,
    [`${ANNOTATION}url`]: metadata.home,
    [`${ANNOTATION}source`]: listOf(metadata.sources)[0],
    [`${ANNOTATION}authors`]: authors.join(', '),
    ...metadata.annotations,
    [INSTALLATION_ANNOTATION]: installation.join(','),
    [`${ANNOTATION}title`]: metadata.name,
    [`${ANNOTATION}version`]: metadata.version,
  });
  return Object.fromEntries(entries.filter(([, value]) => value).sort(([a], [b]) => (a < b ? -1 : 1)));
}

/** A chart archive laid out as `helm push` does it. */
export function chartArtifact(
  archive: Buffer,
  metadata: ChartMetadata,
  installation: readonly string[] = [],
): ChartArtifact {
  const config = toBlob(Buffer.from(JSON.stringify(metadata)));
  const layer = toBlob(archive);
  const manifest = {
    schemaVersion: 2,
    mediaType: MANIFEST_TYPE,
    config: toDescriptor(CONFIG_TYPE, config),
    layers: [toDescriptor(LAYER_TYPE, layer)],
    annotations: buildAnnotations(metadata, installation),
  };
  return { manifest: toBlob(Buffer.from(JSON.stringify(manifest))), config, layer };
}

/** Both digests are absent when the bytes are not the manifest of a Helm chart. */
export function parseManifest(bytes: Uint8Array): { layerDigest?: string; configDigest?: string } {
  const manifest = parseJson(bytes);
  if (!isMap(manifest) || !isMap(manifest.config) || manifest.config.mediaType !== CONFIG_TYPE) return {};
  const configDigest = manifest.config.digest;
  const layerDigest = listOf(manifest.layers)
    .filter(isMap)
    .findLast(({ mediaType }) => mediaType === LAYER_TYPE || mediaType === LEGACY_LAYER_TYPE)?.digest;
  return isDigest(layerDigest) && isDigest(configDigest) ? { layerDigest, configDigest } : {};
}
