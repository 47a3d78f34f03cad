import { isMap, parseJson } from '../../lib/data.ts';
import { MIB } from '../../model/bytes.ts';
import { UserError, withWayOut } from '../../model/problem.ts';
import type { HttpRequest, HttpResponse } from '../http/request.ts';
import { isDigest, MANIFEST_TYPE, parseManifest, sha256Digest } from './manifest.ts';
import { type Access, isUnauthorized, RefusalError, type RegistrySession } from './session.ts';

const MAX_MANIFEST_BYTES = 4 * MIB;
const MAX_TAG_PAGES = 1000;
/** Helm loads no chart that is larger even when unpacked. */
export const MAX_DOWNLOAD_BYTES = 100 * MIB;

/** A registry answers 404 for a type that is not listed, and whatever holds a tag must not look absent. */
const ACCEPT = [
  MANIFEST_TYPE,
  'application/vnd.oci.image.index.v1+json',
  'application/vnd.docker.distribution.manifest.v2+json',
  'application/vnd.docker.distribution.manifest.list.v2+json',
].join(', ');

/** One repository of a registry. */
export class OciRepository {
  readonly session: RegistrySession;
  readonly path: string;

  constructor(session: RegistrySession, path: string) {
    this.session = session;
    this.path = path;
  }

  get name(): string {
    return `${this.session.base.host}/${this.path}`;
  }

  url(rest: string): URL {
    return new URL(`${this.session.base.href}${this.path}/${rest}`);
  }

  /** Where a `Location` or `Link` leads. A registry behind a TLS front often names itself with the wrong scheme. */
  follow(reference: string, response: HttpResponse): URL {
    const { base } = this.session;
    const url = URL.parse(reference, response.url.href);
    if (url?.host === base.host) url.protocol = base.protocol;
    if (url && (url.protocol === 'https:' || url.protocol === base.protocol)) return url;
    throw new UserError(`the registry refers requests for ${this.name} to an address without TLS`, 'check its set-up');
  }

  send(access: Access, request: HttpRequest): Promise<HttpResponse> {
    return this.session.send(this.path, access, { maxBytes: MAX_MANIFEST_BYTES, ...request });
  }

  /** The error for an unexpected response. `doing` completes "could not …". */
  async failure(doing: string, response: HttpResponse): Promise<UserError> {
    const fact = `could not ${doing} ${this.name}: the registry answered ${this.session.describe(response)}`;
    if (!isUnauthorized(response)) {
      return new UserError(
        response.status >= 500 || response.status === 429 ? withWayOut(fact, 'try again later') : fact,
      );
    }
    await this.session.assertLogin();
    const advice = this.session.hasLogin
      ? 'check that the repository or its project exists, and the rights to it'
      : 'this run has no login for that registry, so give credentials for it';
    return new RefusalError(fact, advice, false);
  }

  /** The digest of the manifest that a tag points at. */
  async resolveDigest(tag: string): Promise<string | undefined> {
    const url = this.url(`manifests/${tag}`);
    const response = await this.send('pull', { method: 'HEAD', url, headers: { accept: ACCEPT } });
    const digest = response.headers['docker-content-digest'];
    if (response.status === 404) return undefined;
    if (response.status === 200 && isDigest(digest)) return digest;
    if (isUnauthorized(response) || response.status === 429 || response.status >= 500) {
      throw await this.failure('read', response);
    }
    // The registry sent no digest, or an unexpected status. A GET gives the manifest, or the reason.
    const manifest = await this.manifest(tag);
    return manifest && sha256Digest(manifest);
  }

  async manifest(reference: string): Promise<Buffer | undefined> {
    const url = this.url(`manifests/${reference}`);
    const response = await this.send('pull', { method: 'GET', url, headers: { accept: ACCEPT } });
    if (response.status === 404) return undefined;
    if (response.status !== 200) throw await this.failure('read', response);
    if (!isMap(parseJson(response.body))) {
      throw new UserError(`${url.host} answered with something other than a manifest`, 'check that it is a registry');
    }
    const digest = isDigest(reference) ? reference : response.headers['docker-content-digest'];
    return isDigest(digest) ? this.verified(response.body, digest) : response.body;
  }

  async blob(digest: string): Promise<Buffer | undefined> {
    const url = this.url(`blobs/${digest}`);
    const response = await this.send('pull', { method: 'GET', url, maxBytes: MAX_DOWNLOAD_BYTES });
    if (response.status === 404) return undefined;
    if (response.status !== 200) throw await this.failure('download from', response);
    return this.verified(response.body, digest);
  }

  /** A chart's archive. Helm needs its config too, so without that it counts as missing. */
  async archive(reference: string): Promise<Buffer | undefined> {
    const manifest = await this.manifest(reference);
    const { layerDigest, configDigest } = manifest ? parseManifest(manifest) : {};
    if (!layerDigest || !configDigest) return undefined;
    const [layer, config] = await Promise.all([this.blob(layerDigest), this.blob(configDigest)]);
    return config && layer;
  }

  /** Empty for a repository that does not exist. */
  async tags(): Promise<string[]> {
    const tags = new Set<string>();
    let url = this.url('tags/list');
    for (let page = 0; page < MAX_TAG_PAGES; page++) {
      const response = await this.send('pull', { method: 'GET', url, maxBytes: 16 * MIB });
      if (response.status === 404 && page === 0) return [];
      const list = response.status === 200 ? parseJson(response.body) : undefined;
      if (!isMap(list)) throw await this.failure('list the tags of', response);
      for (const tag of Array.isArray(list.tags) ? list.tags : []) tags.add(String(tag));
      const next = /<([^<>]*)>[^<]*\brel="?next\b/i.exec(response.headers.link ?? '')?.[1];
      if (!next) return [...tags];
      url = this.follow(next, response);
    }
    throw new UserError(`the tags of ${this.name} fill more than ${MAX_TAG_PAGES} pages`, 'check the registry');
  }

  private verified(bytes: Buffer, digest: string): Buffer {
    if (sha256Digest(bytes) === digest) return bytes;
    throw new UserError(
      `what ${this.name} sent does not match its digest ${digest}`,
      "try again, or check the registry's storage",
    );
  }
}
