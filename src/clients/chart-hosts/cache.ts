import { mkdir, readFile } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { isMap, parseJson } from '../../lib/data.ts';
import { homeFolder } from '../../lib/paths.ts';
import { writeAtomically } from '../../lib/write-files.ts';
import { messageOf, withWayOut } from '../../model/problem.ts';
import type { Runtime } from '../../model/runtime.ts';
import { isDigest, sha256Digest } from '../oci/manifest.ts';
import type { Dependency, Download } from './remote-charts.ts';

const FORMAT = 'v1';

/** Whatever is missing, damaged or unreadable is a miss, and a failed write only a warning. */
export interface Cache {
  archive(digest: string | undefined): Promise<Buffer | undefined>;
  saveArchive(archive: Buffer): Promise<void>;
  /** What an exact version was when it was last downloaded. */
  pinned(dependency: Dependency): Promise<Download | undefined>;
  pin(dependency: Dependency, download: Download): Promise<void>;
}

function directoryOf(runtime: Runtime, cacheDir: string | undefined): string | undefined {
  const home = homeFolder(runtime.env);
  const base = runtime.env.XDG_CACHE_HOME || (home && join(home, '.cache'));
  const directory = cacheDir || (base && join(base, 'chartsync'));
  return directory && resolve(runtime.cwd, directory, FORMAT);
}

const hexOf = (digest: string) => digest.slice('sha256:'.length);
const archivePath = (digest: string) => `archives/${hexOf(digest)}.tgz`;
const pinPath = ({ repository, name, version }: Dependency) =>
  `versions/${hexOf(sha256Digest(JSON.stringify([repository, name, version])))}.json`;

export function openCache(runtime: Runtime, cacheDir: string | undefined): Cache {
  const directory = directoryOf(runtime, cacheDir);
  let warned = false;

  async function read(path: string): Promise<Buffer | undefined> {
    return directory ? readFile(join(directory, path)).catch(() => undefined) : undefined;
  }

  async function write(path: string, bytes: Buffer | string): Promise<void> {
    if (!directory) return;
    const file = join(directory, path);
    try {
      // Private charts are kept here too.
      await mkdir(dirname(file), { recursive: true, mode: 0o700 });
      writeAtomically(file, bytes);
    } catch (thrown) {
      if (!warned)
        runtime.log.warn(withWayOut(`dependencies are not cached (${messageOf(thrown)})`, 'set --cache-dir'));
      warned = true;
    }
  }

  async function archive(digest: unknown): Promise<Buffer | undefined> {
    const bytes = isDigest(digest) ? await read(archivePath(digest)) : undefined;
    return bytes && sha256Digest(bytes) === digest ? bytes : undefined;
  }

  return {
    archive,
    saveArchive: (bytes) => write(archivePath(sha256Digest(bytes)), bytes),
    async pinned(dependency) {
      const bytes = await read(pinPath(dependency));
      const pin = bytes && parseJson(bytes);
      if (!isMap(pin) || typeof pin.version !== 'string') return undefined;
      const stored = await archive(pin.digest);
      return stored && { archive: stored, version: pin.version };
    },
    pin: (dependency, download) =>
      write(pinPath(dependency), JSON.stringify({ version: download.version, digest: sha256Digest(download.archive) })),
  };
}
