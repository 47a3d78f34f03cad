import { execFile } from 'node:child_process';
import { readFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { isMap } from '../../lib/data.ts';
import { UserError } from '../../model/problem.ts';
import type { Runtime } from '../../model/runtime.ts';
import { parseJson } from '../http/errors.ts';
import { apiHost } from './reference.ts';
import { type Credentials, IDENTITY_TOKEN_USER } from './tokens.ts';

/** The key under which `docker login` keeps Docker Hub. */
const DOCKER_HUB_KEY = 'https://index.docker.io/v1/';

export function homeOf({ env }: Runtime): string | undefined {
  return env.HOME || env.USERPROFILE || undefined;
}

/** Undefined when there is no such file. */
export function readIfPresent(file: string): Promise<Buffer | undefined> {
  return readFile(file).catch((thrown) => {
    if (thrown.code === 'ENOENT' || thrown.code === 'ENOTDIR') return undefined;
    throw new UserError(`cannot read ${file} (${thrown.code}); check its permissions`);
  });
}

export function dockerConfigFile(runtime: Runtime): string | undefined {
  const home = homeOf(runtime);
  const directory = runtime.env.DOCKER_CONFIG || (home && join(home, '.docker'));
  return directory && resolve(runtime.cwd, directory, 'config.json');
}

/** Keys are hosts or, from older programs, URLs. */
function entryFor(map: unknown, host: string): unknown {
  const hostOf = (key: string) => apiHost(key.replace(/^\w+:\/\//, '').split('/')[0] ?? '');
  const entries = Object.entries(isMap(map) ? map : {});
  return (entries.find(([key]) => key === host) ?? entries.find(([key]) => hostOf(key) === apiHost(host)))?.[1];
}

function credentialsOf(username: unknown, password: unknown): Credentials | undefined {
  return typeof username === 'string' && typeof password === 'string' && password ? { username, password } : undefined;
}

function readAuth(entry: unknown): Credentials | undefined {
  if (!isMap(entry)) return undefined;
  const decoded = Buffer.from(typeof entry.auth === 'string' ? entry.auth : '', 'base64').toString();
  const [username, ...rest] = decoded.trimEnd().split(':');
  return (
    credentialsOf(IDENTITY_TOKEN_USER, entry.identitytoken) ??
    credentialsOf(username, rest.join(':')) ??
    credentialsOf(entry.username, entry.password)
  );
}

function askHelper(runtime: Runtime, file: string, helper: string, host: string, timeout: number) {
  if (/[\\/]/.test(helper))
    throw new UserError(`${file}: "${helper}" is not the name of a credential helper; repair it`);
  const program = `docker-credential-${helper}`;
  const { env, cwd, signal } = runtime;
  return new Promise<Credentials | undefined>((done, fail) => {
    const child = execFile(program, ['get'], { env, cwd, signal, timeout, encoding: 'buffer' }, (error, output) => {
      const answer = error ? undefined : parseJson(output);
      if (isMap(answer)) return done(credentialsOf(answer.Username, answer.Secret));
      if (output.includes('credentials not found')) return done(undefined);
      // What it printed is left out, since that may hold the secret.
      const fact = error?.code === 'ENOENT' ? 'is not on PATH' : `gave no login for ${host}`;
      fail(new UserError(`${program}, which ${file} names, ${fact}; repair it, or remove it from that file`));
    });
    // A helper may exit without reading.
    child.stdin?.on('error', () => {}).end(apiHost(host) === apiHost('docker.io') ? DOCKER_HUB_KEY : host);
  });
}

/** The login that a file in the format of Docker's `config.json` has for one host, by itself or through a helper. */
export async function storedLogin(
  runtime: Runtime,
  file: string | undefined,
  host: string,
  timeoutMs: number,
): Promise<Credentials | undefined> {
  const bytes = file ? await readIfPresent(file) : undefined;
  if (!file || !bytes?.toString().trim()) return undefined;
  const config = parseJson(bytes);
  if (!isMap(config)) throw new UserError(`${file} is not a JSON object; repair it, or log in again`);
  const helper = entryFor(config.credHelpers, host) ?? config.credsStore;
  const asked = helper && typeof helper === 'string' ? askHelper(runtime, file, helper, host, timeoutMs) : undefined;
  const login = (await asked) ?? readAuth(entryFor(config.auths, host));
  runtime.secrets.add(login?.password);
  return login;
}
