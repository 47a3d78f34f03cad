import { UserError } from '../../model/problem.ts';
import type { HttpResponse } from '../http/types.ts';
import { tagFault } from './reference.ts';
import { isDenied } from './refusal.ts';
import type { Repository } from './repository.ts';
import { isRefusal } from './session.ts';

/** How registries say that a kind of delete is off, that a right is missing, or that a tag is immutable. */
const REFUSALS = [400, 401, 403, 405, 409, 412];

/** Resolves to the response if that is a refusal. */
async function remove(repository: Repository, reference: string): Promise<HttpResponse | undefined> {
  const url = repository.url(`manifests/${reference}`);
  const response = await repository.send('delete', { method: 'DELETE', url, repeatable: true });
  if (response.status < 300 || response.status === 404) return undefined;
  if (!REFUSALS.includes(response.status)) throw await repository.failure(`delete ${reference} from`, response);
  if (isRefusal(response)) await repository.session.assertLogin();
  return response;
}

/** Resolves to the registry's last refusal if the tag is still there. */
async function removeTag(repository: Repository, tag: string): Promise<HttpResponse | undefined> {
  // By tag first: Docker Hub and Google refuse a digest while a tag points at it. Harbor takes digests only.
  const byTag = await remove(repository, tag);
  const digest = await repository.digestOf(tag);
  if (!digest) return undefined;
  const byDigest = await remove(repository, digest);
  if (!(await repository.digestOf(tag))) return undefined;
  const refusal = byDigest ?? byTag;
  if (refusal) return refusal;
  throw new UserError(`${repository.name}:${tag} is still there after the registry accepted its deletion; try again`);
}

export async function removeAllTags(repository: Repository): Promise<{ refused?: string }> {
  try {
    let refusal: HttpResponse | undefined;
    for (const tag of await repository.tags()) {
      if (tagFault(tag)) throw new UserError(`${repository.name} lists "${tag}", which is no tag; check the registry`);
      refusal = (await removeTag(repository, tag)) ?? refusal;
    }
    return refusal ? { refused: repository.session.describe(refusal) } : {};
  } catch (thrown) {
    if (isDenied(thrown)) return { refused: thrown.fact };
    throw thrown;
  }
}
