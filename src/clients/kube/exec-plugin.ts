import { execFile } from 'node:child_process';
import { basename, resolve } from 'node:path';
import { promisify } from 'node:util';
import { exportCluster } from '@kubernetes/client-node/dist/config_types.js';
import { listAt, mapAt, parseObject, textAt } from '../../lib/data.ts';
import { UserError } from '../../model/problem.ts';
import type { Runtime } from '../../model/runtime.ts';
import type { KubeContext } from './kubeconfig.ts';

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

function explain(thrown: unknown, exec: unknown, timeoutMs: number): string {
  const code = textAt(thrown, 'code');
  if (code === 'ENOENT')
    return `was not found; ${textAt(exec, 'installHint').trim() || 'install it, or put it on PATH'}`;
  const said = textAt(thrown, 'stderr').trim().slice(-500);
  const fact =
    mapAt(thrown).killed && !code
      ? `gave no answer in ${timeoutMs / 1000} s`
      : `failed with ${code || textAt(thrown, 'signal')}`;
  return `${fact}${said && ` (${said})`}; run kubectl with this context once, to log in`;
}

/**
 * Runs the kubeconfig's credential plugin. The client library's own runner has no time limit, passes `process.env`,
 * leaves out KUBERNETES_EXEC_INFO, and quotes the plugin's output when that does not parse.
 */
export async function runPlugin(runtime: Runtime, context: KubeContext, timeoutMs: number): Promise<PluginCredential> {
  const { exec, directory = runtime.cwd } = context.user;
  const command = textAt(exec, 'command');
  const plugin = `the credential plugin "${command}" of ${context.identity}`;
  let stdout: string;
  try {
    const running = promisify(execFile)(
      basename(command) === command ? command : resolve(directory, command),
      listAt(exec, 'args').map(String),
      {
        cwd: runtime.cwd,
        env: pluginEnvironment(runtime, context),
        timeout: timeoutMs,
        killSignal: 'SIGKILL',
        signal: runtime.signal,
      },
    );
    running.child.stdin?.end();
    ({ stdout } = await running);
  } catch (thrown) {
    runtime.signal.throwIfAborted();
    throw new UserError(`${plugin} ${explain(thrown, exec, timeoutMs)}`);
  }
  const status = mapAt(parseObject(stdout), 'status');
  const [token, cert, key] = [
    textAt(status, 'token'),
    textAt(status, 'clientCertificateData'),
    textAt(status, 'clientKeyData'),
  ];
  if (!token && !(cert && key)) {
    throw new UserError(`${plugin} printed no ExecCredential with a token or a certificate; try it with kubectl`);
  }
  return { token, cert, key };
}
