import { createMemo } from '../../lib/memo.ts';
import { highestMatch, parseVersion } from '../../lib/version-range.ts';
import { toOciTag } from '../../model/location.ts';
import { UserError } from '../../model/problem.ts';
import { parseManifest } from '../oci/manifest.ts';
import { joinPath, pathFault, tagFault } from '../oci/reference.ts';
import { OciRepository } from '../oci/repository.ts';
import type { RegistrySession } from '../oci/session.ts';
import { RefusalError } from '../oci/session.ts';
import { AccessError, type ChartHost, type HostedVersion, MissingError, versionNotFound } from './remote-charts.ts';

/** Helm matches a range against no other tags: `v1.2.3` and `1.2` have to be asked for as they are. */
const STRICT_VERSION = /^(0|[1-9]\d*)\.(0|[1-9]\d*)\.(0|[1-9]\d*)([-+]|$)/;

function asAccessError(thrown: unknown): never {
  throw thrown instanceof RefusalError ? new AccessError(thrown.fact) : thrown;
}

export function ociRepository(session: RegistrySession, basePath: string): ChartHost {
  const place = `oci://${joinPath(session.base.host, basePath).replace(/\/$/, '')}`;
  const listOnce = createMemo<Promise<string[]>>();
  const fetchOnce = createMemo<Promise<Buffer | undefined>>();

  async function find(name: string, wanted: string): Promise<HostedVersion> {
    const repository = new OciRepository(session, joinPath(basePath, name));
    const fault = pathFault(repository.path);
    if (fault) throw new UserError(`no chart can be at oci://${repository.name}: ${fault}`);
    const listVersions = async () =>
      (await listOnce([name], () => repository.tags()))
        .map((tag) => tag.replaceAll('_', '+'))
        .filter((version) => STRICT_VERSION.test(version));

    const version = parseVersion(wanted) ? wanted : highestMatch(await listVersions(), wanted);
    if (!version) throw versionNotFound(place, name, wanted, await listVersions());
    const tag = toOciTag(version);
    const manifest = tagFault(tag) ? undefined : await fetchOnce([name, tag], () => repository.manifest(tag));
    if (!manifest) {
      throw new MissingError(`${place} has no version ${version} of ${name}`, 'check both, or publish it first');
    }
    const reference = `oci://${repository.name}:${tag}`;
    const { layerDigest } = parseManifest(manifest);
    if (!layerDigest) throw new UserError(`${reference} is not a Helm chart`, 'check the name and the repository');
    return {
      version,
      digest: layerDigest,
      place: reference,
      async download() {
        const archive = await repository.blob(layerDigest).catch(asAccessError);
        if (!archive)
          throw new MissingError(`the registry has lost the archive of ${reference}`, 'push that chart again');
        return archive;
      },
    };
  }

  return { find: (name, wanted) => find(name, wanted).catch(asAccessError) };
}
