import { dirname } from 'node:path';
import { exportCluster } from '@kubernetes/client-node/dist/config_types.js';
import { listAt, mapAt, parseObject, textAt } from '../../lib/data.ts';
import { findProgram, type ProgramResult, runProgram, succeeded } from '../../lib/program.ts';
import { UserError } from '../../model/problem.ts';
import type { Runtime } from '../../model/runtime.ts';
import type { KubeContext } from './context.ts';

export interface PluginCredential {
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

function describeEnding(result: ProgramResult, timeoutMs: number): string {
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
export async function runPlugin(runtime: Runtime, context: KubeContext, timeoutMs: number): Promise<PluginCredential> {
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
    const fact = `${describeEnding(result, timeoutMs)}${said && ` (${said})`}`;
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
