// Several installations may keep their charts under one registry path. This is how they tell whose a chart is.
import { parseObject, textAt } from '../../lib/data.ts';
import type { RetryOptions } from '../http/retry.ts';
import { INSTALLATION_ANNOTATION, MANIFEST_TYPE, type OciBlob, toBlob, toDescriptor } from './manifest.ts';
import { putManifest, uploadBlob } from './push.ts';
import type { OciRepository } from './repository.ts';

const MARKER_TYPE = 'application/vnd.chartsync.shared.v1';
const EMPTY_TYPE = 'application/vnd.oci.empty.v1+json';
const EMPTY = toBlob(Buffer.from('{}'));

/**
 * Says that a second installation points at a chart. It is an OCI referrer, so the chart stays as it is. Its digest follows
 * from the chart's manifest alone, so it is found without the referrers API, and also where 0.2.0 stored it with no tag.
 */
function buildMarker(manifest: Buffer): OciBlob {
  const marker = {
    schemaVersion: 2,
    mediaType: MANIFEST_TYPE,
    artifactType: MARKER_TYPE,
    config: toDescriptor(EMPTY_TYPE, EMPTY),
    layers: [toDescriptor(EMPTY_TYPE, EMPTY)],
    subject: toDescriptor(MANIFEST_TYPE, toBlob(manifest)),
  };
  return toBlob(Buffer.from(JSON.stringify(marker)));
}

/** A garbage collector may remove what has no tag. This one is no version, so Helm passes over it. */
function markerTag(chartDigest: string): string {
  return `${chartDigest.replace(':', '-')}.shared`;
}

/** The digest of the chart that a marker's tag is for. Undefined for any other tag. */
export function chartMarkedBy(tag: string): string | undefined {
  return /^sha256-\w{64}(?=\.shared$)/.exec(tag)?.[0].replace('-', ':');
}

/** Whether another installation stored the chart, or has marked it as shared. A chart that names no installation counts as ours. */
export async function isUsedByOthers(
  repository: OciRepository,
  reference: string,
  ownIds: readonly string[],
): Promise<boolean> {
  const manifest = await repository.manifest(reference);
  const storedBy = manifest && textAt(parseObject(manifest), 'annotations', INSTALLATION_ANNOTATION);
  if (!manifest || !storedBy) return false;
  if (!storedBy.split(',').some((id) => ownIds.includes(id))) return true;
  return (await repository.resolveDigest(buildMarker(manifest).digest)) !== undefined;
}

export async function markShared(
  repository: OciRepository,
  chart: string | Buffer,
  retryOptions: RetryOptions,
): Promise<void> {
  const manifest = typeof chart === 'string' ? await repository.manifest(chart) : chart;
  if (!manifest) return;
  const tag = markerTag(toBlob(manifest).digest);
  if (await repository.resolveDigest(tag)) return;
  await uploadBlob(repository, EMPTY, retryOptions);
  await putManifest(repository, tag, buildMarker(manifest));
}
