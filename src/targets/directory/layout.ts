import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod/mini';
import { chartArtifact, isDigest, MANIFEST_TYPE, parseManifest, sha256Digest } from '../../clients/oci/manifest.ts';
import type { ChartStore } from '../../clients/oci/registry.ts';
import { writeAtomically } from '../../lib/write-files.ts';
import { messageOf, UserError } from '../../model/problem.ts';

const TAG_ANNOTATION = 'org.opencontainers.image.ref.name';

const indexSchema = z.object({
  manifests: z.nullish(
    z.array(z.looseObject({ digest: z.string(), annotations: z.optional(z.record(z.string(), z.string())) })),
  ),
});

/** One OCI image layout for each repository, below `folder`. */
export function openLayouts(folder: string): ChartStore {
  const indexPath = (repository: string) => join(folder, repository, 'index.json');
  const blobPath = (repository: string, digest: string) =>
    join(folder, repository, 'blobs', 'sha256', digest.slice('sha256:'.length));

  function readIndex(repository: string) {
    const path = indexPath(repository);
    if (!existsSync(path)) return [];
    try {
      return indexSchema.parse(JSON.parse(readFileSync(path, 'utf8'))).manifests ?? [];
    } catch (thrown) {
      const [cause] = messageOf(thrown).split('\n');
      throw new UserError(`${path} is not an OCI index (${cause})`, 'restore it, or remove its folder');
    }
  }

  /** A blob that is damaged is as good as missing: the next apply stores it again. */
  function readBlob(repository: string, digest: string | undefined): Buffer | undefined {
    if (!isDigest(digest) || !existsSync(blobPath(repository, digest))) return undefined;
    const bytes = readFileSync(blobPath(repository, digest));
    return sha256Digest(bytes) === digest ? bytes : undefined;
  }

  const find = (repository: string, tag: string) =>
    readIndex(repository).find((entry) => entry.annotations?.[TAG_ANNOTATION] === tag);

  return {
    async resolve(repository, tag) {
      const entry = find(repository, tag);
      return entry ? { state: 'present', manifest: entry.digest } : { state: 'absent' };
    },

    async pull(repository, reference) {
      const manifest = readBlob(repository, isDigest(reference) ? reference : find(repository, reference)?.digest);
      return manifest && readBlob(repository, parseManifest(manifest).layerDigest);
    },

    async push(repository, tag, archive, metadata, beforeTagging) {
      const { manifest, config, layer } = chartArtifact(archive, metadata);
      for (const { digest, bytes } of [layer, config, manifest]) writeAtomically(blobPath(repository, digest), bytes);
      writeAtomically(join(folder, repository, 'oci-layout'), '{"imageLayoutVersion":"1.0.0"}\n');
      await beforeTagging?.(manifest.bytes);
      const entry = {
        mediaType: MANIFEST_TYPE,
        digest: manifest.digest,
        size: manifest.bytes.length,
        annotations: { [TAG_ANNOTATION]: tag },
      };
      const manifests = [
        ...readIndex(repository).filter((other) => other.annotations?.[TAG_ANNOTATION] !== tag),
        entry,
      ];
      writeAtomically(indexPath(repository), `${JSON.stringify({ schemaVersion: 2, manifests }, undefined, 2)}\n`);
      return manifest.digest;
    },

    async removeAll(repository) {
      rmSync(indexPath(repository), { force: true });
      rmSync(join(folder, repository), { recursive: true, force: true });
      return {};
    },

    async close() {},
  };
}
