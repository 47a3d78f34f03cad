// Gets the credentials of a kubeconfig's user: from the file itself, from an exec plugin, or from an OIDC issuer.
import { readFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { exportCluster } from '@kubernetes/client-node/dist/config_types.js';
import { listAt, mapAt, parseObject, textAt } from '../../lib/data.ts';
import { findProgram, type ProgramResult, runProgram, succeeded } from '../../lib/program.ts';
import { fromBase64 } from '../../model/bytes.ts';
import { UserError, withWayOut } from '../../model/problem.ts';
import type { Runtime } from '../../model/runtime.ts';
import { basicAuth } from '../http/request.ts';
import type { KubeContext } from './context.ts';

interface PluginCredential {
  token: string;
  cert: string;
  key: string;
}

function pluginEnvironment(runtime: Runtime, { cluster, user }: KubeContext): Record<string, string | undefined> {
  const info = {
    apiVersion: textAt(user.exec, 'apiVersion'),
    kind: 'ExecCredential',
    spec: {
      interactive: false,
      cluster: mapAt(user.exec).provideClusterInfo ? mapAt(exportCluster(cluster), 'cluster') : undefined,
    },
  };
  const own = listAt(user.exec, 'env').map((variable) => [textAt(variable, 'name'), textAt(variable, 'value')]);
  return { ...runtime.env, ...Object.fromEntries(own), KUBERNETES_EXEC_INFO: JSON.stringify(info) };
}

function describeFailure(result: ProgramResult, timeoutMs: number): string {
  switch (result.how) {
    case 'exited':
      return `failed with ${result.status}`;
    case 'killed':
      return `failed with ${result.signal}`;
    case 'not-started':
      return `failed with ${result.code}`;
    case 'timed-out':
      return `gave no answer in ${timeoutMs / 1000} s`;
    case 'printed-too-much':
      return 'printed more than 1 MiB';
  }
}

/**
 * Runs the kubeconfig's credential plugin. The client library's own runner has no time limit, leaves out
 * KUBERNETES_EXEC_INFO, and quotes the plugin's output when that does not parse.
 */
async function runPlugin(runtime: Runtime, context: KubeContext, timeoutMs: number): Promise<PluginCredential> {
  const { exec } = context.user;
  const command = textAt(exec, 'command');
  const plugin = `the credential plugin "${command}" of ${context.identity}`;
  const program = findProgram(command, { env: runtime.env, cwd: dirname(context.userFile ?? '') });
  if (!program) {
    const next = textAt(exec, 'installHint').trim() || 'install it, or put it on PATH';
    throw new UserError(`${plugin} was not found`, next);
  }
  const env = pluginEnvironment(runtime, context);
  const result = await runProgram(program, listAt(exec, 'args').map(String), { ...runtime, env, timeoutMs });
  if (!succeeded(result)) {
    const said = result.stderr.trim().slice(-500);
    const fact = `${describeFailure(result, timeoutMs)}${said && ` (${said})`}`;
    throw new UserError(`${plugin} ${fact}`, 'run kubectl with this context once, to log in');
  }
  const status = mapAt(parseObject(result.stdout), 'status');
  const [token, cert, key] = [
    textAt(status, 'token'),
    textAt(status, 'clientCertificateData'),
    textAt(status, 'clientKeyData'),
  ];
  if (!token && !(cert && key)) {
    throw new UserError(`${plugin} printed no ExecCredential with a token or a certificate`, 'try it with kubectl');
  }
  return { token, cert, key };
}

interface KubeCredentials {
  headers: Record<string, string>;
  /** PEM. */
  ca?: string;
  cert?: string;
  key?: string;
}

type LoginData = Omit<KubeCredentials, 'headers'> & { token?: string };

/** What the context holds, or names in files. As in kubectl, data wins over a file, but a token file over a token. */
async function readStoredLogin({ cluster, user, userFile, identity }: KubeContext): Promise<LoginData> {
  // The message names the field and not its value, which may be a key that was pasted in place of a path.
  const read = async (field: string, file: string | undefined) =>
    file &&
    readFile(file, 'utf8').catch((thrown) => {
      const next = userFile ? 'correct the path, or embed the file' : 'mount its token, or give --kubeconfig';
      throw new UserError(`${identity} needs a file that cannot be read (${thrown.code}, for ${field})`, next);
    });
  const pem = (field: string, data: string | undefined, file: string | undefined) =>
    data ? fromBase64(String(data)) : read(field, file);
  return {
    ca: await pem('certificate-authority', cluster.caData, cluster.caFile),
    cert: await pem('client-certificate', user.certData, user.certFile),
    key: await pem('client-key', user.keyData, user.keyFile),
    token: (await read('tokenFile', user.tokenFile)) ?? textAt(user, 'token'),
  };
}

/** As in kubectl, a plugin or a provider is asked only for a user who has no other way to log in. */
async function obtainLogin(runtime: Runtime, context: KubeContext, timeoutMs: number): Promise<LoginData> {
  const { cluster, user, identity } = context;
  const stored = await readStoredLogin(context);
  if (stored.token || user.username) return stored;
  if (user.exec && !(stored.cert && stored.key)) {
    // A plugin is told the authority as data, never as a path.
    const embedded = { ...cluster, caFile: undefined, caData: stored.ca && Buffer.from(stored.ca).toString('base64') };
    return { ca: stored.ca, ...(await runPlugin(runtime, { ...context, cluster: embedded }, timeoutMs)) };
  }
  const provider = textAt(user.authProvider, 'name');
  if (!provider) return stored;
  if (provider !== 'oidc') {
    throw new UserError(
      `${identity} uses the auth-provider ${provider}, which kubectl has dropped`,
      'use its exec plugin',
    );
  }
  return { ...stored, token: await (await import('./oidc.ts')).oidcToken(runtime, context, timeoutMs) };
}

const WARNING_DAYS = 14;

/** When the token of a service account expires. Other logins are renewed in other ways. */
export function readTokenExpiry(token: string): Date | undefined {
  const claims = parseObject(Buffer.from(token.split('.')[1] ?? '', 'base64url'));
  const seconds = Number(textAt(claims, 'exp'));
  return seconds && textAt(claims, 'sub').startsWith('system:serviceaccount:') ? new Date(seconds * 1000) : undefined;
}

export function expiresSoon(end: Date): boolean {
  return end.getTime() - Date.now() < WARNING_DAYS * 24 * 3_600_000;
}

export function describeExpiry(end: Date): string {
  return `on ${end.toISOString().slice(0, 16).replace('T', ' at ')} UTC`;
}

/** Only for a token that stands in the kubeconfig: one from a file or a plugin is meant to be short. */
function warnOfExpiry({ log }: Runtime, { user, identity }: KubeContext): void {
  const end = user.tokenFile ? undefined : readTokenExpiry(textAt(user, 'token'));
  if (!end || !expiresSoon(end)) return;
  const verb = end.getTime() < Date.now() ? 'ended' : 'ends';
  log.warn(
    withWayOut(
      `the token of ${identity} ${verb} ${describeExpiry(end)}`,
      'chartsync setup --kubeconfig-dir DIR makes a new one',
    ),
  );
}

/** Reads the files that the context names and asks its plugin or provider, so each call gets the newest credentials. */
export async function readCredentials(
  runtime: Runtime,
  context: KubeContext,
  timeoutMs: number,
): Promise<KubeCredentials> {
  const { user, identity } = context;
  const proof = await obtainLogin(runtime, context, timeoutMs);
  const token = proof.token?.trim() ?? '';
  runtime.secrets.add(token);
  runtime.secrets.add(proof.key?.trim());
  if (/[^ -~]/.test(token)) {
    throw new UserError(`the token of ${identity} holds a line break or another stray character`, 'copy it again');
  }

  warnOfExpiry(runtime, context);

  const headers: Record<string, string> = {};
  if (token) headers.authorization = `Bearer ${token}`;
  else if (user.username) headers.authorization = basicAuth(runtime.secrets, user.username, textAt(user, 'password'));
  if (user.impersonateUser) headers['impersonate-user'] = user.impersonateUser;
  return { headers, ca: proof.ca, cert: proof.cert || undefined, key: proof.key || undefined };
}
