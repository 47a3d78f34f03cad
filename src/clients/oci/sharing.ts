// Several installations may keep their charts under one registry path. This is how they tell whose a chart is.
import { parseObject, textAt } from '../../lib/data.ts';
import type { Patience } from '../http/retry.ts';
import { type Content, content, describe, INSTALLATION_ANNOTATION, MANIFEST_TYPE } from './manifest.ts';
import { putManifest, upload } from './push.ts';
import type { Repository } from './repository.ts';

const MARKER_TYPE = 'application/vnd.chartsync.shared.v1';
const EMPTY_TYPE = 'application/vnd.oci.empty.v1+json';
const EMPTY = content(Buffer.from('{}'));

/**
 * Says that a second installation points at a chart. It is an OCI referrer with no tag, so the chart and its list of
 * tags stay as they are. It follows from the chart's manifest alone, so it is found without the referrers API.
 */
function markerOf(manifest: Buffer): Content {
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

/** Whether another installation stored the chart, or has marked it as shared. One that names none counts as ours. */
export async function isUsedByOthers(
  repository: Repository,
  reference: string,
  ownIds: readonly string[],
): Promise<boolean> {
  const manifest = await repository.manifest(reference);
  const storedBy = manifest && textAt(parseObject(manifest), 'annotations', INSTALLATION_ANNOTATION);
  if (!manifest || !storedBy) return false;
  if (!storedBy.split(',').some((id) => ownIds.includes(id))) return true;
  return (await repository.digestOf(markerOf(manifest).digest)) !== undefined;
}

export async function markShared(repository: Repository, reference: string, patience: Patience): Promise<void> {
  const manifest = await repository.manifest(reference);
  const marker = manifest && markerOf(manifest);
  if (!marker || (await repository.digestOf(marker.digest))) return;
  await upload(repository, EMPTY, patience);
  await putManifest(repository, marker.digest, marker);
}
