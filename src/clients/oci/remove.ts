import { UserError } from '../../model/problem.ts';
import { groupBy } from '../../model/records.ts';
import type { HttpResponse } from '../http/request.ts';
import { tagFault } from './reference.ts';
import type { OciRepository } from './repository.ts';
import { isDenied, isUnauthorized } from './session.ts';
import { chartMarkedBy } from './sharing.ts';

/** How registries say that a kind of delete is off, that a right is missing, or that a tag is immutable. */
const REFUSALS = [400, 401, 403, 405, 409, 412];
const DELETES_ARE_OFF = 405;

/** Whether a tag has to stay. */
type TagFilter = (tag: string) => Promise<boolean>;

interface Tag {
  name: string;
  digest: string;
  stays: boolean;
}

/** Resolves to the response if that is a refusal. */
async function remove(repository: OciRepository, reference: string): Promise<HttpResponse | undefined> {
  const url = repository.url(`manifests/${reference}`);
  const response = await repository.send('delete', { method: 'DELETE', url, repeatable: true });
  if (response.status < 300 || response.status === 404) return undefined;
  if (!REFUSALS.includes(response.status)) throw await repository.failure(`delete ${reference} from`, response);
  if (isUnauthorized(response)) await repository.session.assertLogin();
  return response;
}

/** Removes a tag and leaves its manifest. Resolves to the registry's refusal if the tag is still there. */
async function untag(
  repository: OciRepository,
  tag: string,
  earlier?: HttpResponse,
): Promise<HttpResponse | undefined> {
  if (!(await repository.resolveDigest(tag))) return undefined;
  const byTag = await remove(repository, tag);
  if (!(await repository.resolveDigest(tag))) return undefined;
  const refusal = earlier ?? byTag;
  if (refusal) return refusal;
  throw new UserError(`${repository.name}:${tag} is still there after the registry accepted its deletion`, 'try again');
}

/**
 * By digest first: in distribution 3, deleting a tag leaves a manifest that no later run could find. That takes all of
 * the manifest's tags along, so it is not done while one of them stays.
 */
async function removeManifest(
  repository: OciRepository,
  digest: string,
  tags: Tag[],
): Promise<HttpResponse | undefined> {
  const going = tags.filter(({ stays }) => !stays);
  const byDigest = going.length === tags.length ? await remove(repository, digest) : undefined;
  // With deletes turned off, distribution 3 would still remove the tags.
  if (byDigest?.status === DELETES_ARE_OFF) return byDigest;
  let refusal: HttpResponse | undefined;
  for (const { name } of going) refusal = (await untag(repository, name, byDigest)) ?? refusal;
  // Docker Hub and Google refuse a digest only while a tag points at it.
  if (byDigest && !refusal) await remove(repository, digest);
  return refusal;
}

async function readTags(repository: OciRepository, keeps: TagFilter | undefined): Promise<Tag[]> {
  const tags: Tag[] = [];
  for (const name of await repository.tags()) {
    if (tagFault(name))
      throw new UserError(`${repository.name} lists "${name}", which is no tag`, 'check the registry');
    const digest = await repository.resolveDigest(name);
    if (digest) tags.push({ name, digest, stays: !chartMarkedBy(name) && Boolean(await keeps?.(name)) });
  }
  // A marker stays as long as its chart does.
  const staying = tags.filter(({ stays }) => stays).map(({ digest }) => digest);
  return tags.map((tag) => (staying.includes(chartMarkedBy(tag.name) ?? '') ? { ...tag, stays: true } : tag));
}

export async function removeAllTags(repository: OciRepository, keeps?: TagFilter): Promise<{ refused?: string }> {
  try {
    let refusal: HttpResponse | undefined;
    for (const [digest, tags] of groupBy(await readTags(repository, keeps), (tag) => tag.digest)) {
      refusal = (await removeManifest(repository, digest, tags)) ?? refusal;
    }
    return refusal ? { refused: repository.session.describe(refusal) } : {};
  } catch (thrown) {
    if (isDenied(thrown)) return { refused: thrown.fact };
    throw thrown;
  }
}
