import { withWayOut } from '../../model/problem.ts';

const SEGMENT = /^[a-z0-9]+((\.|_|__|-+)[a-z0-9]+)*$/;
const TAG = /^\w[\w.-]{0,127}$/;
const HOST = /^([\w.-]+|\[[0-9a-f:.]+\])(:\d+)?$/i;
const MAX_PATH_LENGTH = 255;
/** Helm 3 downloads to a temporary file named after both, and file names end at 255 characters. */
const MAX_NAME_AND_TAG_LENGTH = 240;

const DOCKER_HUB_API = 'registry-1.docker.io';
const DOCKER_HUB_NAMES = [DOCKER_HUB_API, 'docker.io', 'index.docker.io', 'registry.hub.docker.com'];

interface RegistryUrl {
  /** With its port, as written. */
  host: string;
  /** Without a slash at either end; may be empty. */
  path: string;
}

export function isHost(text: string): boolean {
  return HOST.test(text) && URL.canParse(`https://${text}`);
}

/** Splits `oci://HOST[/PATH]`. The path is judged by `repositoryFault`. */
export function parseRegistryUrl(url: string): RegistryUrl | undefined {
  const [, host = '', path = ''] = /^oci:\/\/([^/]*)(?:\/(.*?)\/?)?$/s.exec(url) ?? [];
  return isHost(host) ? { host, path } : undefined;
}

/** Where a registry answers. Docker Hub's several names all give one host. */
export function apiHost(host: string): string {
  const name = host.toLowerCase();
  return DOCKER_HUB_NAMES.includes(name) ? DOCKER_HUB_API : name;
}

export function joinPath(base: string, repository: string): string {
  return base ? `${base}/${repository}` : repository;
}

/** Why no registry takes this repository path. */
export function repositoryFault(path: string): string | undefined {
  if (path.length > MAX_PATH_LENGTH) {
    return withWayOut(`its path has ${path.length} characters, and registries take ${MAX_PATH_LENGTH}`, 'shorten it');
  }
  if (/[A-Z]/.test(path))
    return withWayOut('its path has a capital letter, which registries refuse', 'write it in lower case');
  const bad = path.split('/').find((segment) => !SEGMENT.test(segment));
  if (bad === undefined) return undefined;
  return withWayOut(
    `"${bad}" cannot be part of a registry's path`,
    'use letters and digits, joined by ".", "_" or "-"',
  );
}

export function tagFault(tag: string): string | undefined {
  if (TAG.test(tag)) return undefined;
  return withWayOut(`"${tag}" cannot be a tag`, 'use a version of at most 128 letters, digits, ".", "-" and "+"');
}

/** Why a chart could never be stored under this name, or never be pulled from it. */
export function storageFault(host: string, path: string, tag: string): string | undefined {
  const segments = path.split('/');
  const excess = (segments.at(-1) ?? '').length + tag.length - MAX_NAME_AND_TAG_LENGTH;
  const fault = repositoryFault(path) ?? tagFault(tag);
  if (fault) return fault;
  if (apiHost(host) === DOCKER_HUB_API && segments.length !== 2) {
    return withWayOut('Docker Hub keeps repositories directly below an account', `use oci://${host}/ACCOUNT`);
  }
  if (excess > 0)
    return withWayOut('its name and version are too long for Helm 3 to download', `shorten them by ${excess}`);
  return undefined;
}
