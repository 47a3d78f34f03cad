// Downloads dependencies and external charts. Dependencies are cached on disk.

import { mkdir, readFile } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { isMap, parseJson } from '../../lib/data.ts';
import { createMemo } from '../../lib/memo.ts';
import { homeFolder } from '../../lib/paths.ts';
import { parseVersion } from '../../lib/version-range.ts';
import { writeAtomically } from '../../lib/write-files.ts';
import type { Location } from '../../model/appchart.ts';
import { splitChartReference } from '../../model/location.ts';
import { messageOf, UserError, withWayOut } from '../../model/problem.ts';
import type { Runtime } from '../../model/runtime.ts';
import type { Options } from '../../options/table.ts';
import { isDigest, sha256Digest } from '../oci/manifest.ts';
import { downloadArchive } from './helm-repository.ts';
import { openChartHosts, withoutLastSlash } from './hosts.ts';
import {
  AccessError,
  type Download,
  type HostedVersion,
  MissingError,
  type RemoteCharts,
  type RemoteDependency,
} from './remote-charts.ts';

const FORMAT = 'v1';

/** Whatever is missing, damaged or unreadable is a miss, and a failed write only a warning. */
interface DownloadCache {
  archive(digest: string | undefined): Promise<Buffer | undefined>;
  saveArchive(archive: Buffer): Promise<void>;
  /** What an exact version was when it was last downloaded. */
  pinned(dependency: RemoteDependency): Promise<Download | undefined>;
  pin(dependency: RemoteDependency, download: Download): Promise<void>;
}

function findCacheFolder(runtime: Runtime, cacheDir: string | undefined): string | undefined {
  const home = homeFolder(runtime.env);
  const base = runtime.env.XDG_CACHE_HOME || (home && join(home, '.cache'));
  const directory = cacheDir || (base && join(base, 'chartsync'));
  return directory && resolve(runtime.cwd, directory, FORMAT);
}

const toHex = (digest: string) => digest.slice('sha256:'.length);
const archivePath = (digest: string) => `archives/${toHex(digest)}.tgz`;
const pinPath = ({ repository, name, version }: RemoteDependency) =>
  `versions/${toHex(sha256Digest(JSON.stringify([repository, name, version])))}.json`;

function openCache(runtime: Runtime, cacheDir: string | undefined): DownloadCache {
  const directory = findCacheFolder(runtime, cacheDir);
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

/** What Epinio asks for when an AppChart names no version. Unlike Helm's own default, it takes prereleases. */
const NEWEST = '>0.0.0-0';

/** `1.2` is a version, but in a Helm repository also the range `1.2.x`. */
function isExact(version: string): boolean {
  return parseVersion(version) !== undefined && /^v?\d+\.\d+\.\d/.test(version);
}

function openDependencies(runtime: Runtime, options: Options): Pick<RemoteCharts, 'dependency' | 'close'> {
  const resolveOnce = createMemo<Promise<Download>>();
  const archiveOnce = createMemo<Promise<Buffer>>();
  const sources = openChartHosts(runtime, options, 'user');
  const cache = openCache(runtime, options.cacheDir);

  async function fetchArchive({ digest, place, download }: HostedVersion): Promise<Buffer> {
    const cached = await cache.archive(digest);
    if (cached) return cached;
    const archive = await download();
    if (digest && sha256Digest(archive) !== digest) {
      throw new UserError(`${place} does not match the digest in its repository's index`, 'have the index rebuilt');
    }
    await cache.saveArchive(archive);
    return archive;
  }

  async function resolve(dependency: RemoteDependency, cachedOnly = false): Promise<Download> {
    const { repository, name, version: wanted } = dependency;
    const pinned = parseVersion(wanted) && (await cache.pinned(dependency));
    if (pinned) return pinned;
    if (cachedOnly) {
      const fact = `${name} ${wanted} is not in the cache, and --offline keeps it from being downloaded`;
      throw new UserError(fact, 'lock its version and run once without --offline, or put the chart in charts/');
    }
    const release = await (await sources.repository(repository)).find(name, wanted);
    const { version } = release;
    const download = { version, archive: await archiveOnce([repository, name, version], () => fetchArchive(release)) };
    await cache.pin({ ...dependency, version }, download);
    if (wanted !== version && isExact(wanted)) await cache.pin(dependency, download);
    return download;
  }

  return {
    async dependency({ name, version, repository: written }, how) {
      const repository = withoutLastSlash(written);
      return resolveOnce([repository, name, version], () =>
        resolve({ repository, name, version }, how?.cachedOnly),
      ).catch((thrown) => {
        if (!(thrown instanceof AccessError)) throw thrown;
        // Many registries refuse a chart that does not exist, as they do a private one.
        throw repository.startsWith('oci:')
          ? new MissingError(thrown.message, 'check that it is there, or use helm registry login')
          : new UserError(thrown.message, 'give the login with helm repo add --username');
      });
    },
    close: sources.close,
  };
}

function openExternals(runtime: Runtime, options: Options): Pick<RemoteCharts, 'external' | 'findExternal' | 'close'> {
  const sources = openChartHosts(runtime, options, 'epinio');
  const once = createMemo<Promise<Buffer>>();

  async function find({ helmRepo, helmChart }: Location): Promise<HostedVersion> {
    const { chart, version } = splitChartReference(helmChart);
    return (await sources.repository(helmRepo)).find(chart, version || NEWEST);
  }

  async function download(location: Location): Promise<Buffer> {
    if (location.helmRepo) return (await find(location)).download();
    const site = await sources.site(location.helmChart);
    return downloadArchive(site, site.url);
  }

  const downloadOnce = (location: Location) => once([location.helmRepo, location.helmChart], () => download(location));

  return {
    external: (location) =>
      downloadOnce(location).catch((thrown) => {
        if (!(thrown instanceof AccessError)) throw thrown;
        throw new AccessError(
          thrown.message,
          'Epinio pulls it anonymously and will fail, so check that it exists and is public',
        );
      }),
    async findExternal(location) {
      if (location.helmRepo) return { publishedAt: (await find(location)).publishedAt };
      await downloadOnce(location);
      return {};
    },
    close: sources.close,
  };
}

/** Does no I/O until it is used. */
export function openRemoteCharts(runtime: Runtime, options: Options): RemoteCharts {
  const dependencies = openDependencies(runtime, options);
  const externals = openExternals(runtime, options);
  return {
    dependency: dependencies.dependency,
    external: externals.external,
    findExternal: externals.findExternal,
    async close() {
      await Promise.all([dependencies.close(), externals.close()]);
    },
  };
}
