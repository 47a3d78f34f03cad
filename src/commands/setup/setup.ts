// Installs the chart server and the identities, and checks the installation. A second run writes nothing.
import { readFileSync } from 'node:fs';
import { dump } from 'js-yaml';
import { SERVER_NAME } from '../../clients/chart-server.ts';
import { type KubeApi, kubeApi } from '../../clients/kube/api.ts';
import { loadContext } from '../../clients/kube/kubeconfig.ts';
import { openSession } from '../../clients/kube/session.ts';
import { closing } from '../../lib/async.ts';
import { textAt } from '../../lib/data.ts';
import { UserError, withWayOut } from '../../model/problem.ts';
import type { Runtime } from '../../model/runtime.ts';
import { IDENTITY_NAMES } from '../../options/definition.ts';
import { withDefaults } from '../../options/parse.ts';
import type { Options } from '../../options/table.ts';
import {
  assertEpinioNamespace,
  type EpinioServer,
  findEpinioNamespaces,
  readEpinioServer,
} from '../../targets/cluster/epinio-server.ts';
import {
  checkEpinio,
  checkHelm,
  checkIdentity,
  checkRegistry,
  checkServer,
  type SetupCheck,
  type SetupContext,
} from './checks.ts';
import { grantUnderPolicy, isPolicyInForce } from './dry-run-policy.ts';
import { accountName, type IdentityName, identityManifests } from './identities.ts';
import { assertSafePlace, writeKubeconfig } from './kubeconfigs.ts';
import { compare, describeObject, type Manifest, type ObjectChange, write } from './manifest.ts';
import { IMAGE_ANNOTATION, SERVER_FILES, serverManifests } from './server.ts';

const DEFAULT_IDENTITIES: IdentityName[] = ['plan', 'apply'];

interface SetupRequest {
  runtime: Runtime;
  options: Partial<Options>;
  /** The folder of the server's bundle. */
  bundle: URL;
  /** Gets the lines that say what was found, and what would be written. */
  show(lines: string[]): void;
  confirm(): Promise<boolean>;
}

type SetupResult = { manifests: string } | { checks: SetupCheck[] } | { isDeclined: true };

/** What is to be installed, beside what is there. */
interface SetupPlan {
  server: ObjectChange[];
  identities: ObjectChange[];
  guarded?: { policy: ObjectChange[]; binding: ObjectChange };
}

async function findEpinio(api: KubeApi, given: string | undefined): Promise<EpinioServer & { namespace: string }> {
  const namespace = given ?? withDefaults().namespace;
  const server = await readEpinioServer(api, namespace);
  if (server.uid) return { ...server, namespace };
  const [only, ...others] = given ? [] : ((await findEpinioNamespaces(api)) ?? []);
  if (only && others.length === 0) return findEpinio(api, only);
  await assertEpinioNamespace(api, namespace);
  return { namespace };
}

/** An identity that is already there is upgraded and checked too, so that none is left with the rights of an old release. */
async function withInstalled(api: KubeApi, namespace: string, chosen: IdentityName[]): Promise<IdentityName[]> {
  const accounts = { apiVersion: 'v1', plural: 'serviceaccounts', namespace };
  const found = await Promise.all(IDENTITY_NAMES.map((name) => api.get(accounts, accountName(name))));
  return IDENTITY_NAMES.filter((name, index) => chosen.includes(name) || found[index]);
}

async function planSetup({ api, options }: SetupContext, epinio: EpinioServer, names: IdentityName[], bundle: URL) {
  const { namespace } = options;
  const settings = { namespace, certificateSecret: epinio.certificateSecret };
  const installed = await api.get({ apiVersion: 'apps/v1', plural: 'deployments', namespace }, SERVER_NAME);
  const image = options.image ?? textAt(installed, 'spec', 'template', 'metadata', 'annotations', IMAGE_ANNOTATION);
  const files = new Map(SERVER_FILES.map((file) => [file, readFileSync(new URL(file, bundle), 'utf8')]));
  const identities = names.map((name) => identityManifests(name, settings));
  const guarded = identities.find((identity) => identity.guarded)?.guarded;
  const compareAll = (objects: Manifest[]) => Promise.all(objects.map((object) => compare(api, object)));
  return {
    server: await compareAll(serverManifests({ ...settings, files, image: image || undefined })),
    identities: await compareAll(identities.flatMap(({ objects }) => objects)),
    guarded: guarded && { policy: await compareAll(guarded.policy), binding: await compare(api, guarded.binding) },
  } satisfies SetupPlan;
}

const isChange = ({ action }: ObjectChange) => action !== 'unchanged';

function allSteps({ server, identities, guarded }: SetupPlan): ObjectChange[] {
  return [...server, ...(guarded?.policy ?? []), ...identities, ...(guarded ? [guarded.binding] : [])];
}

/** Whoever applies the manifests cannot wait for the policy, so they hold the guarded rights only once it is in force. */
async function printManifests({ api, options, runtime }: SetupContext, plan: SetupPlan): Promise<string> {
  const { guarded } = plan;
  const isUnguarded = guarded && (guarded.policy.some(isChange) || !(await isPolicyInForce(api, options.namespace)));
  if (isUnguarded) {
    runtime.log.warn(
      withWayOut(
        'the rights to send dry runs are left out, since their policy is not in force yet',
        'apply these manifests, and print them again',
      ),
    );
  }
  const steps = allSteps(plan).filter((step) => !(isUnguarded && step === guarded.binding));
  return steps.map(({ wanted }) => dump(wanted, { lineWidth: -1, noRefs: true })).join('---\n');
}

function describeChanges(steps: ObjectChange[]): string[] {
  const changes = steps.filter(isChange);
  if (changes.length === 0) return [`All ${steps.length} objects are as they should be.`];
  return changes.map(({ action, wanted }) => `${action === 'create' ? '+' : '~'} ${action} ${describeObject(wanted)}`);
}

async function install({ api, options, runtime }: SetupContext, { server, identities, guarded }: SetupPlan) {
  // First, so that rights which an old release granted are not widened while nothing guards them.
  const unguarded = guarded && (await grantUnderPolicy(api, options.namespace, guarded, runtime.stopping));
  for (const step of [...server, ...identities].filter(isChange)) {
    runtime.stopping.throwIfAborted();
    await write(api, step);
  }
  return unguarded;
}

export async function setup({ runtime, options: given, bundle, show, confirm }: SetupRequest): Promise<SetupResult> {
  if (given.dryRun && given.kubeconfigDir) {
    throw new UserError('--dry-run makes no tokens', 'apply the manifests, and then run setup with --kubeconfig-dir');
  }
  const context = await loadContext(runtime, withDefaults(given));
  await using session = closing(openSession(runtime, context, withDefaults(given).requestTimeout));
  const api = kubeApi(session);
  const epinio = await findEpinio(api, given.namespace);
  const { namespace } = epinio;
  const options = withDefaults(given, { namespace });
  const admin = { runtime, options, context, session, api };

  const named = IDENTITY_NAMES.filter((name) => options.identity.includes(name));
  const chosen = named.length > 0 ? named : DEFAULT_IDENTITIES;
  const names = await withInstalled(api, namespace, chosen);
  await assertSafePlace(admin, chosen);
  const plan = await planSetup(admin, epinio, names, bundle);
  if (options.dryRun) return { manifests: await printManifests(admin, plan) };

  const flag = namespace === withDefaults(given).namespace ? '' : ` Give other commands --namespace ${namespace}.`;
  show([
    `Epinio is in the namespace ${namespace} at ${session.server}.${flag}`,
    '',
    ...describeChanges(allSteps(plan)),
    '',
  ]);
  if (allSteps(plan).some(isChange) && !(await confirm())) return { isDeclined: true };
  const unguarded = await install(admin, plan);

  const checks = [
    checkEpinio(epinio),
    await checkRegistry(admin, epinio),
    await checkServer(admin, plan.server.some(isChange)),
    await checkHelm(admin),
  ];
  for (const name of names) {
    const refused: SetupCheck | undefined =
      name === 'dry-run' && unguarded ? { state: 'failed', subject: `Identity ${name}`, ...unguarded } : undefined;
    checks.push(refused ?? (await checkIdentity(admin, name, epinio)));
  }
  for (const name of chosen) {
    if (options.kubeconfigDir) checks.push(await writeKubeconfig(admin, options.kubeconfigDir, name));
  }
  return { checks };
}
