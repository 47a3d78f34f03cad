// Several installations may keep their charts under one registry path. This is how they tell whose a chart is.
import { parseObject, textAt } from '../../lib/data.ts';
import type { RetryOptions } from '../http/retry.ts';
import { content, describe, INSTALLATION_ANNOTATION, MANIFEST_TYPE, type OciBlob } from './manifest.ts';
import { putManifest, upload } from './push.ts';
import type { OciRepository } from './repository.ts';

const MARKER_TYPE = 'application/vnd.chartsync.shared.v1';
const EMPTY_TYPE = 'application/vnd.oci.empty.v1+json';
const EMPTY = content(Buffer.from('{}'));

/**
 * Says that a second installation points at a chart. It is an OCI referrer, so the chart stays as it is. Its digest follows
 * from the chart's manifest alone, so it is found without the referrers API, and also where 0.2.0 stored it with no tag.
 */
function buildMarker(manifest: Buffer): OciBlob {
  const marker = {
    schemaVersion: 2,
    mediaType: MANIFEST_TYPE,
    artifactType: MARKER_TYPE,
    config: describe(EMPTY_TYPE, EMPTY),
    layers: [describe(EMPTY_TYPE, EMPTY)],
    subject: describe(MANIFEST_TYPE, content(manifest)),
  };
  return content(Buffer.from(JSON.stringify(marker)));
}

/** A garbage collector may remove what has no tag. This one is no version, so Helm passes over it. */
function markerTag(chartDigest: string): string {
  return `${chartDigest.replace(':', '-')}.shared`;
}

/** The digest of the chart that a marker's tag is for. Undefined for any other tag. */
export function chartMarkedBy(tag: string): string | undefined {
  return /^sha256-\w{64}(?=\.shared$)/.exec(tag)?.[0].replace('-', ':');
}

/** Whether another installation stored the chart, or has marked it as shared. One that names none counts as ours. */
export async function isUsedByOthers(
  repository: OciRepository,
  reference: string,
  ownIds: readonly string[],
): Promise<boolean> {
  const manifest = await repository.manifest(reference);
  const storedBy = manifest && textAt(parseObject(manifest), 'annotations', INSTALLATION_ANNOTATION);
  if (!manifest || !storedBy) return false;
  if (!storedBy.split(',').some((id) => ownIds.includes(id))) return true;
  return (await repository.digestOf(buildMarker(manifest).digest)) !== undefined;
}

export async function markShared(
  repository: OciRepository,
  reference: string,
  retryOptions: RetryOptions,
): Promise<void> {
  const manifest = await repository.manifest(reference);
  if (!manifest) return;
  const tag = markerTag(content(manifest).digest);
  if (await repository.digestOf(tag)) return;
  await upload(repository, EMPTY, retryOptions);
  await putManifest(repository, tag, buildMarker(manifest));
}
