import { promisify } from 'node:util';
import { gunzip } from 'node:zlib';
import { highestMatch } from '../../lib/version-range.ts';
import { MIB } from '../../model/bytes.ts';
import { messageOf, UserError } from '../../model/problem.ts';
import type { Secrets } from '../../model/runtime.ts';
import { describeResponse, describeUrl } from '../http/errors.ts';
import type { HttpRequest, HttpResponse, Send } from '../http/request.ts';
import { MAX_DOWNLOAD_BYTES } from '../oci/repository.ts';
import { type RepositoryIndex, readIndex } from './index-file.ts';
import { AccessError, type ChartHost, MissingError, versionNotFound } from './remote-charts.ts';

const MAX_INDEX_BYTES = 128 * MIB;

/** A web server, with the login that is for it alone. */
export interface WebServer {
  url: URL;
  send: Send;
  secrets: Secrets;
  authorization?: string;
}

async function get(site: WebServer, request: Omit<HttpRequest, 'method'>): Promise<HttpResponse> {
  const { authorization } = site;
  const login = authorization && request.url.origin === site.url.origin ? { authorization } : undefined;
  const response = await site.send({ ...request, method: 'GET', headers: { ...request.headers, ...login } });
  if (response.status === 200) return response;
  const fact = `${describeUrl(request.url)} answered ${describeResponse(response, site.secrets)}`;
  if (response.status === 401 || response.status === 403) throw new AccessError(fact);
  if (response.status === 404 || response.status === 410) throw new MissingError(fact, 'check the URL');
  throw new UserError(fact, response.status === 429 || response.status >= 500 ? 'try again' : 'check the URL');
}

export async function downloadArchive(site: WebServer, url: URL): Promise<Buffer> {
  const { body } = await get(site, { url, maxBytes: MAX_DOWNLOAD_BYTES });
  if (body[0] === 0x1f && body[1] === 0x8b) return body;
  throw new UserError(`${describeUrl(url)} is not a chart archive`, 'check that it leads to a .tgz, and not to a page');
}

/** As Helm does it: below the repository's URL, and with its query. */
function resolveInRepository(repository: URL, reference: string): URL | null {
  if (URL.canParse(reference)) return new URL(reference);
  const url = URL.parse(reference, `${repository.origin}${repository.pathname.replace(/\/?$/, '/')}`);
  if (url?.origin === repository.origin && repository.search) url.search = repository.search;
  return url;
}

async function downloadIndex(site: WebServer): Promise<RepositoryIndex> {
  const url = resolveInRepository(site.url, 'index.yaml') ?? site.url;
  const { body, headers } = await get(site, { url, headers: { 'accept-encoding': 'gzip' }, maxBytes: MAX_INDEX_BYTES });
  if (headers['content-encoding'] !== 'gzip') return readIndex(body, describeUrl(url));
  const unpacked = await promisify(gunzip)(body, { maxOutputLength: MAX_INDEX_BYTES, chunkSize: MIB }).catch(
    (thrown) => {
      const cause = thrown instanceof RangeError ? `over ${MAX_INDEX_BYTES / 2 ** 20} MiB` : messageOf(thrown);
      throw new UserError(`cannot unpack ${describeUrl(url)} (${cause})`, 'check the repository');
    },
  );
  return readIndex(unpacked, describeUrl(url));
}

/** `openRegistry` serves the entries that point into an OCI registry, as those of some large repositories do. */
export function helmRepository(site: WebServer, openRegistry: (url: string) => Promise<ChartHost>): ChartHost {
  let index: Promise<RepositoryIndex> | undefined;
  return {
    async find(name, wanted) {
      index ??= downloadIndex(site);
      const entries = (await index)(name);
      const versions = entries.map((entry) => entry.version);
      const version = versions.includes(wanted) ? wanted : highestMatch(versions, wanted);
      const entry = entries.find((candidate) => candidate.version === version);
      if (!entry) throw versionNotFound(describeUrl(site.url), name, wanted, versions);

      const [, registry, chart, tag] = /^(oci:\/\/.+)\/([^/:]+)(?::([^/]+))?$/.exec(entry.url) ?? [];
      if (registry && chart) {
        return (await openRegistry(registry)).find(chart, tag?.replaceAll('_', '+') ?? entry.version);
      }
      const url = resolveInRepository(site.url, entry.url);
      if (!url) throw new UserError(`${describeUrl(site.url)} lists no valid URL for ${name} ${version}`, 'repair it');
      return {
        version: entry.version,
        digest: entry.digest?.toLowerCase().replace(/^(sha256:)?/, 'sha256:'),
        publishedAt: entry.publishedAt,
        place: describeUrl(url),
        download: () => downloadArchive(site, url),
      };
    },
  };
}
