import { UserError } from '../../model/problem.ts';
import { NetworkError } from '../http/errors.ts';
import type { HttpResponse } from '../http/request.ts';
import { isTransient, type RetryOptions, retry } from '../http/retry.ts';
import { type ChartArtifact, MANIFEST_TYPE, type OciBlob } from './manifest.ts';
import type { OciRepository } from './repository.ts';

function succeeded({ status }: HttpResponse): boolean {
  return status >= 200 && status < 300;
}

async function startUpload(repository: OciRepository): Promise<URL> {
  // An upload that is started twice leaves an empty one behind, which the registry clears away.
  const url = repository.url('blobs/uploads/');
  const response = await repository.send('push', { method: 'POST', url, repeatable: true });
  if (succeeded(response) && response.headers.location) return repository.follow(response.headers.location, response);
  const failure = await repository.failure('push to', response);
  throw response.status === 404 ? new UserError(failure.message, 'create the repository there first') : failure;
}

/** Does not check first whether the blob exists, since a chart is pushed only when it is new or lost. */
export async function uploadBlob(
  repository: OciRepository,
  { bytes, digest }: OciBlob,
  retryOptions: RetryOptions,
): Promise<void> {
  let started = false;
  const response = await retry(
    async () => {
      started = false;
      const url = await startUpload(repository);
      started = true;
      // The rest of the query is the registry's state, to be kept byte for byte.
      url.search += `${url.search ? '&' : ''}digest=${encodeURIComponent(digest)}`;
      const headers = { 'content-type': 'application/octet-stream' };
      return repository.send('push', { method: 'PUT', url, headers, body: bytes });
    },
    // After a failed PUT the upload is in an unknown state, so it starts anew. 404 and 416 say that it was forgotten.
    (outcome) =>
      started &&
      (outcome instanceof NetworkError
        ? isTransient(outcome)
        : outcome.status >= 500 || [404, 408, 416].includes(outcome.status)),
    retryOptions,
  );
  if (succeeded(response)) return;
  const failure = await repository.failure('upload to', response);
  const advice = 'raise the limit on request bodies of the registry, or of the ingress before it';
  throw response.status === 413 ? new UserError(failure.message, advice) : failure;
}

export async function putManifest(repository: OciRepository, tag: string, { bytes }: OciBlob): Promise<void> {
  const response = await repository.send('push', {
    method: 'PUT',
    url: repository.url(`manifests/${tag}`),
    headers: { 'content-type': MANIFEST_TYPE },
    body: bytes,
    repeatable: true,
  });
  if (succeeded(response)) return;
  const said = repository.session.describe(response);
  if (/immutab|TAG_INVALID|DISALLOWED_OPERATION/i.test(said)) {
    throw new UserError(`the tag ${repository.name}:${tag} is immutable (${said})`, 'give the chart a new version');
  }
  throw await repository.failure(`store the tag ${tag} in`, response);
}

export async function pushArtifact(
  repository: OciRepository,
  tag: string,
  { manifest, config, layer }: ChartArtifact,
  retryOptions: RetryOptions,
  beforeTagging?: (manifest: Buffer) => Promise<void>,
): Promise<void> {
  // Both are awaited, so that no request outlives a failed push.
  const uploads = await Promise.allSettled([layer, config].map((blob) => uploadBlob(repository, blob, retryOptions)));
  for (const result of uploads) if (result.status === 'rejected') throw result.reason;
  await beforeTagging?.(manifest.bytes);
  try {
    await putManifest(repository, tag, manifest);
  } catch (thrown) {
    if (!(thrown instanceof UserError)) throw thrown;
    // The reply may have been lost, and an immutable tag refuses even the content that it has.
    const stored = await repository.resolveDigest(tag).catch(() => undefined);
    if (stored !== manifest.digest) throw thrown;
  }
}
