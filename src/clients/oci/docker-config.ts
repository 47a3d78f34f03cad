import { readFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { at, isMap, parseObject, textAt } from '../../lib/data.ts';
import { homeFolder } from '../../lib/paths.ts';
import { findProgram, runProgram, succeeded } from '../../lib/program.ts';
import { fromBase64 } from '../../model/bytes.ts';
import { UserError } from '../../model/problem.ts';
import type { Runtime } from '../../model/runtime.ts';
import { apiHost } from './reference.ts';
import { type Credentials, IDENTITY_TOKEN_USER } from './session.ts';

/** The key under which `docker login` keeps Docker Hub. */
const DOCKER_HUB_KEY = 'https://index.docker.io/v1/';

/** Undefined when there is no such file. */
export function readIfPresent(file: string): Promise<Buffer | undefined> {
  return readFile(file).catch((thrown) => {
    if (thrown.code === 'ENOENT' || thrown.code === 'ENOTDIR') return undefined;
    if (thrown.code === 'ENAMETOOLONG') {
      throw new UserError(
        "a setting of Docker or Helm, such as DOCKER_CONFIG, seems to hold a file's content",
        'give a path',
      );
    }
    throw new UserError(`cannot read ${file} (${thrown.code})`, 'check its permissions');
  });
}

export function dockerConfigFile(runtime: Runtime): string | undefined {
  const home = homeFolder(runtime.env);
  const directory = runtime.env.DOCKER_CONFIG || (home && join(home, '.docker'));
  return directory && resolve(runtime.cwd, directory, 'config.json');
}

/** Keys are hosts or, from older programs, URLs. */
function entryFor(map: unknown, host: string): unknown {
  const toHost = (key: string) => apiHost(key.replace(/^\w+:\/\//, '').split('/')[0] ?? '');
  const entries = Object.entries(isMap(map) ? map : {});
  return (entries.find(([key]) => key === host) ?? entries.find(([key]) => toHost(key) === apiHost(host)))?.[1];
}

function toCredentials(username: unknown, password: unknown): Credentials | undefined {
  return typeof username === 'string' && typeof password === 'string' && password ? { username, password } : undefined;
}

/** An entry under `auths` can hold a login in three forms. `auth` is `user:password` in base64. */
export function parseAuthEntry(entry: unknown): Partial<Record<'token' | 'encoded' | 'plain', Credentials>> {
  const [username, ...rest] = fromBase64(textAt(entry, 'auth')).trimEnd().split(':');
  return {
    token: toCredentials(IDENTITY_TOKEN_USER, at(entry, 'identitytoken')),
    encoded: toCredentials(username, rest.join(':')),
    plain: toCredentials(at(entry, 'username'), at(entry, 'password')),
  };
}

async function askHelper(runtime: Runtime, file: string, helper: string, host: string, timeoutMs: number) {
  if (/[\\/]/.test(helper))
    throw new UserError(`${file}: "${helper}" is not the name of a credential helper`, 'repair it');
  const name = `docker-credential-${helper}`;
  const unusable = (fact: string) =>
    new UserError(`${name}, which ${file} names, ${fact}`, 'repair it, or remove it from that file');
  const program = findProgram(name, runtime);
  if (!program) throw unusable('is not on PATH');
  const input = apiHost(host) === apiHost('docker.io') ? DOCKER_HUB_KEY : host;
  const result = await runProgram(program, ['get'], { ...runtime, timeoutMs, input });
  const answer = succeeded(result) && parseObject(result.stdout);
  if (answer) return toCredentials(answer.Username, answer.Secret);
  if (result.stdout.includes('credentials not found')) return undefined;
  // What it printed is left out, since that may hold the secret.
  throw unusable(`gave no login for ${host}`);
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
  const config = parseObject(bytes);
  if (!config) throw new UserError(`${file} is not a JSON object`, 'repair it, or log in again');
  const helper = entryFor(config.credHelpers, host) ?? config.credsStore;
  const asked = helper && typeof helper === 'string' ? askHelper(runtime, file, helper, host, timeoutMs) : undefined;
  const { token, encoded, plain } = parseAuthEntry(entryFor(config.auths, host));
  const login = (await asked) ?? token ?? encoded ?? plain;
  runtime.secrets.add(login?.password);
  return login;
}
