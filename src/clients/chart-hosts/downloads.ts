import { createMemo } from '../../lib/memo.ts';
import { parseVersion } from '../../lib/version-range.ts';
import type { Location } from '../../model/appchart.ts';
import { splitChartReference } from '../../model/location.ts';
import { UserError } from '../../model/problem.ts';
import type { Runtime } from '../../model/runtime.ts';
import type { Options } from '../../options/table.ts';
import { sha256Digest } from '../oci/manifest.ts';
import { openCache } from './cache.ts';
import { downloadArchive } from './helm-repository.ts';
import type { Dependency, Download, HostedVersion, RemoteCharts } from './remote-charts.ts';
import { AccessError, MissingError } from './remote-charts.ts';
import { openChartHosts, withoutLastSlash } from './sources.ts';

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

  async function archiveOf({ digest, place, download }: HostedVersion): Promise<Buffer> {
    const cached = await cache.archive(digest);
    if (cached) return cached;
    const archive = await download();
    if (digest && sha256Digest(archive) !== digest) {
      throw new UserError(`${place} does not match the digest in its repository's index`, 'have the index rebuilt');
    }
    await cache.saveArchive(archive);
    return archive;
  }

  async function resolve(dependency: Dependency): Promise<Download> {
    const { repository, name, version: wanted } = dependency;
    const pinned = parseVersion(wanted) && (await cache.pinned(dependency));
    if (pinned) return pinned;
    const release = await (await sources.repository(repository)).find(name, wanted);
    const { version } = release;
    const download = { version, archive: await archiveOnce([repository, name, version], () => archiveOf(release)) };
    await cache.pin({ ...dependency, version }, download);
    if (wanted !== version && isExact(wanted)) await cache.pin(dependency, download);
    return download;
  }

  return {
    async dependency({ name, version, repository: written }) {
      const repository = withoutLastSlash(written);
      return resolveOnce([repository, name, version], () => resolve({ repository, name, version })).catch((thrown) => {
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

export function openDownloads(runtime: Runtime, options: Options): RemoteCharts {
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
