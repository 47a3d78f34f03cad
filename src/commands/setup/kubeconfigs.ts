// A kubeconfig for each identity, with a token of its service account.
import { chmodSync, existsSync, readFileSync, realpathSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import { dump } from 'js-yaml';
import { gitIn } from '../../clients/git/git.ts';
import { attempt, kubeApi } from '../../clients/kube/api.ts';
import type { KubeContext } from '../../clients/kube/context.ts';
import { describeExpiry, expiresSoon, readTokenExpiry } from '../../clients/kube/credentials.ts';
import { loadContext } from '../../clients/kube/kubeconfig.ts';
import { openSession } from '../../clients/kube/session.ts';
import { textAt } from '../../lib/data.ts';
import { ancestors } from '../../lib/paths.ts';
import { writeAtomically } from '../../lib/write-files.ts';
import { API_VERSION } from '../../model/appchart.ts';
import { UserError } from '../../model/problem.ts';
import type { Runtime } from '../../model/runtime.ts';
import type { SetupCheck, SetupContext } from './checks.ts';
import { accountName, type IdentityName } from './identities.ts';

const LIFETIME_DAYS = 90;
const PRIVATE = 0o600;
const NOTICE = '# Written by chartsync setup. It holds a token: keep it out of git.\n';

const kubeconfigPath = (folder: string, name: IdentityName) => join(folder, `${name}.kubeconfig`);

async function wouldGitAdd(runtime: Runtime, given: string): Promise<boolean> {
  // A link can lead into a repository.
  const existing = ancestors(given).find((each) => existsSync(each)) ?? given;
  const path = join(realpathSync(existing), relative(existing, given));
  const root = ancestors(dirname(path)).find((folder) => existsSync(join(folder, '.git')));
  if (!root) return false;
  // Git fails for a path that it does not ignore. That includes one that it tracks.
  const ignored = await attempt(
    gitIn(runtime, root)(['check-ignore', '--stdin'], { input: `${relative(root, path)}\n` }),
  );
  return !ignored.value;
}

/** To ask before the first write, so that a folder that cannot be used changes nothing. */
export async function assertSafePlace({ runtime, options, session }: SetupContext, names: readonly IdentityName[]) {
  const folder = options.kubeconfigDir;
  for (const name of folder ? names : []) {
    const file = kubeconfigPath(folder ?? '', name);
    const path = resolve(runtime.cwd, file);
    if (await wouldGitAdd(runtime, path)) {
      throw new UserError(
        `git would add ${file}, with its token`,
        'give --kubeconfig-dir a folder outside the repository, or one that git ignores',
      );
    }
    if (!existsSync(path)) continue;
    const old =
      readFileSync(path, 'utf8').startsWith(NOTICE) &&
      (await loadContext(runtime, { kubeconfig: path, context: undefined }));
    if (!old || old.cluster.server !== session.server || old.user.name !== userName(name, options.namespace)) {
      throw new UserError(
        `${file} exists, and setup did not write it for this installation`,
        'move it away, or give --kubeconfig-dir another folder',
      );
    }
  }
}

const userName = (name: IdentityName, namespace: string) => `${namespace}/${accountName(name)}`;

/** Why the cluster does not take the login of a kubeconfig. */
async function findLoginFault({ runtime, options }: SetupContext, context: KubeContext): Promise<string | undefined> {
  const quiet = { ...runtime, log: { ...runtime.log, warn() {} } };
  const session = openSession(quiet, context, options.requestTimeout);
  const appCharts = { apiVersion: API_VERSION, plural: 'appcharts', namespace: options.namespace };
  return (await attempt(kubeApi(session).call('list', appCharts, { query: { limit: '1' } })).finally(session.close))
    .failure;
}

async function kubeconfigText(
  { options: { namespace }, context: { cluster }, session }: SetupContext,
  name: IdentityName,
  token: string,
) {
  const [ca] = (await session.login()).options.ca ?? [];
  const user = userName(name, namespace);
  const trust = {
    ...(ca && { 'certificate-authority-data': Buffer.from(ca).toString('base64') }),
    ...(cluster.tlsServerName && { 'tls-server-name': cluster.tlsServerName }),
    ...(cluster.skipTLSVerify && { 'insecure-skip-tls-verify': true }),
  };
  const config = {
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name: 'epinio', cluster: { server: session.server, ...trust } }],
    users: [{ name: user, user: { token } }],
    contexts: [{ name: accountName(name), context: { cluster: 'epinio', user, namespace } }],
    'current-context': accountName(name),
  };
  return NOTICE + dump(config, { lineWidth: -1 });
}

/** Keeps a file whose token works and does not end soon. */
export async function writeKubeconfig(admin: SetupContext, folder: string, name: IdentityName): Promise<SetupCheck> {
  const { runtime, options, api } = admin;
  const file = kubeconfigPath(folder, name);
  const path = resolve(runtime.cwd, file);
  const read = () => loadContext(runtime, { kubeconfig: path, context: undefined });
  const subject = `Kubeconfig ${file}`;

  const old = existsSync(path) ? await read() : undefined;
  const oldEnd = readTokenExpiry(old?.user.token ?? '');
  if (old && oldEnd && !expiresSoon(oldEnd) && !(await findLoginFault(admin, old))) {
    chmodSync(path, PRIVATE);
    return { state: 'ok', subject, fact: `it is kept, and its token ends ${describeExpiry(oldEnd)}` };
  }

  const accounts = { apiVersion: 'v1', plural: 'serviceaccounts', namespace: options.namespace };
  const body = { spec: { expirationSeconds: LIFETIME_DAYS * 24 * 3600 } };
  const { status } = await api.call<{ status: object }>('create', accounts, {
    name: accountName(name),
    subresource: 'token',
    body,
  });
  const token = textAt(status, 'token');
  runtime.secrets.add(token);
  writeAtomically(path, await kubeconfigText(admin, name, token), { mode: PRIVATE });

  const refusal = await findLoginFault(admin, await read());
  if (refusal) {
    const wayOut =
      "a proxy such as Rancher's takes no token of a service account, so run setup with a kubeconfig for the API server itself";
    return { state: 'failed', subject, fact: `it does not work: ${refusal}`, wayOut };
  }
  // Many clusters give a shorter time than was asked for.
  const end = new Date(textAt(status, 'expirationTimestamp'));
  const fact = `it is written, and its token ends ${describeExpiry(end)}`;
  if (!expiresSoon(end)) return { state: 'ok', subject, fact };
  const wayOut =
    "this cluster issues only short-lived tokens, so log in through your cloud's action, as docs/guides/set-up.md shows";
  return { state: 'warning', subject, fact, wayOut };
}
