import { cpSync, existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { apply } from '../../../src/commands/apply.ts';
import { plan } from '../../../src/commands/plan.ts';
import { exitStatus } from '../../../src/report/summary.ts';
import { storeChart } from '../epinio/stand-in/chart-store.js';
import { startEpinioApi } from '../epinio-api.js';
import { startEpinioStack } from '../epinio-stack.js';
import { tempDir, writeTree } from '../files.js';
import { startProxy } from '../proxy.js';
import { OWNER, smallChart, specText } from '../repository.js';
import { testRuntime } from '../runtime.js';

const external = (name) => specText(name, { helmChart: `https://charts.example.com/${name}-1.0.0.tgz` });

const BEFORE = {
  ...smallChart('web'),
  ...smallChart('outward'),
  ...smallChart('old'),
  'inward.yaml': external('inward'),
};
const AFTER = {
  ...smallChart('fresh'),
  ...smallChart('web', '1.1.0'),
  ...smallChart('inward'),
  'outward.yaml': external('outward'),
};

/** What the run from BEFORE to AFTER does. */
export const ACTIONS = { fresh: 'create', inward: 'replace', outward: 'replace', web: 'update', old: 'delete' };

const POLICY = { owner: OWNER, prune: true, noRender: true, offline: true };
const FLAGS = ['--owner', OWNER, '--root', '.', '--prune', '--no-render', '--offline'];

/** A registry without TLS and logins keeps hundreds of runs cheap. */
export const startStack = () => startEpinioStack({ registry: { tls: false, auth: 'none' } });

/** Where the registry keeps an installation's repositories. Copying that folder copies them. */
const storageOf = ({ registry, registryNamespace }) =>
  join(registry.dataDir, 'docker/registry/v2/repositories', registryNamespace);

/** `{ 'repository:tag': digest }` */
function tagsOf(installation) {
  const folder = storageOf(installation);
  const list = (path) => (existsSync(path) ? readdirSync(path) : []);
  return Object.fromEntries(
    list(folder).flatMap((repository) => {
      const tags = join(folder, repository, '_manifests/tags');
      return list(tags).map((tag) => [`${repository}:${tag}`, readFileSync(join(tags, tag, 'current/link'), 'utf8')]);
    }),
  );
}

/** Stored charts name their installation by these two UIDs, so all copies of an installation are given the same. */
async function asOneInstallation({ path }, forward) {
  const reply = await forward();
  if (!/\/(secrets\/registry-creds|deployments\/epinio-server)(\?|$)/.test(path)) return reply;
  return {
    ...reply,
    body: Buffer.from(String(reply.body).replace(/(?<="uid":")[^"]+/, (uid) => '0'.repeat(uid.length))),
  };
}

async function clusterFront(stack) {
  const behind = await startProxy({ upstream: stack.cluster, tls: false, intercept: asOneInstallation });
  const clusterVia = await startProxy({ upstream: behind, tls: false });
  const registryVia = await startProxy({ upstream: stack.registry });
  const installation = await stack.newInstallation({ clusterVia, registryVia, keepApps: true });
  return {
    installation,
    proxies: [clusterVia, registryVia],
    behind,
    args: installation.args,
    options: installation.options,
  };
}

async function epinioFront(stack) {
  const installation = await stack.newInstallation({ keepApps: true });
  const epinio = await startEpinioApi(installation, { tls: false });
  return { installation, proxies: [epinio], args: epinio.args, options: epinio.options, env: epinio.env };
}

async function addWhatIsNotOurs(installation) {
  const { helmRepo } = installation;
  const tarball = { helmChart: 'https://charts.example.com/other-1.0.0.tgz' };
  await installation.createAppChart('old-too', { helmRepo, helmChart: 'epinio_appchart_old-too:1.0.0' });
  await installation.createAppChart('standard', tarball, { annotations: { 'meta.helm.sh/release-name': 'epinio' } });
  const marks = { 'chartsync/format': '1', 'chartsync/owner': 'git.example.com/other/charts', 'chartsync/source': 'a' };
  await installation.createAppChart('theirs', tarball, { annotations: marks });
  await installation.patchAppChart('web', { metadata: { labels: { team: 'shop' }, annotations: { note: 'theirs' } } });
  for (const name of ['epinio_appchart_old-too', 'workspace-old', 'old']) {
    const beside = { ...installation, repository: () => `${installation.registryNamespace}/${name}` };
    await storeChart(beside, name, Buffer.from(`bytes of ${name}`), { name, version: '1.0.0' });
  }
}

function sceneOf({ installation, proxies, behind, args, options, env }, dir) {
  const inProcess =
    (command) =>
    ({ path = '.', ...more } = {}) =>
      command({ path, options: { ...POLICY, root: path, ...options, ...more }, runtime: testRuntime({ cwd: dir }) });
  const { cluster, namespace } = installation;
  const leasePath = `/apis/coordination.k8s.io/v1/namespaces/${namespace}/leases/chartsync`;
  return {
    installation,
    proxies,
    dir,
    /** For the bundle. */
    args: ['apply', '--format', 'json', ...FLAGS, ...args],
    env,
    plan: inProcess(plan),
    apply: inProcess(apply),
    /** All that the installation holds, in a form that is equal between two copies of it. */
    async state() {
      const appCharts = (await installation.appCharts()).map(({ metadata: { name, labels, annotations }, spec }) => {
        const helmRepo = spec.helmRepo === installation.helmRepo ? 'its registry' : spec.helmRepo;
        // Runs differ in when they wrote, and in how many writes it took.
        const history = annotations?.['chartsync/history']?.replace(/(?<="overwrittenAt":")[^"]+/g, 'some time');
        const last = history && { 'chartsync/history': { ...JSON.parse(history).writes[0], time: undefined } };
        const description = spec.description?.replace(/ time=\S+/, '').replace(/(?<= overwritten\S*=)\S+/, 'some time');
        return [
          name,
          { labels, annotations: annotations && { ...annotations, ...last }, spec: { ...spec, helmRepo, description } },
        ];
      });
      return { appCharts: Object.fromEntries(appCharts), tags: tagsOf(installation) };
    },
    leaseHolder: async () => (await cluster.tryApi('GET', leasePath)).body.spec?.holderIdentity,
    giveLeaseTo: (holderIdentity) =>
      cluster.apply({
        apiVersion: 'coordination.k8s.io/v1',
        kind: 'Lease',
        metadata: { namespace, name: 'chartsync' },
        spec: { holderIdentity, leaseDurationSeconds: 3600 },
      }),
    stop: () => Promise.all([...proxies, behind].map((proxy) => proxy?.stop())),
  };
}

/**
 * Publishes BEFORE once through a target, `cluster` or `epinio`, and adds things that are not ours.
 * Gives a function that makes a copy of that installation, behind proxies of its own, with AFTER to apply.
 */
export async function prepareScenes(stack, target = 'cluster') {
  const open = { cluster: clusterFront, epinio: epinioFront }[target];
  const first = sceneOf(await open(stack), writeTree(tempDir('before'), BEFORE));
  const published = await first.apply();
  await first.stop();
  if (exitStatus(published, false) !== 0) throw new Error(`the first apply failed: ${JSON.stringify(published)}`);
  const original = first.installation;
  await addWhatIsNotOurs(original);
  const appCharts = await original.appCharts();
  const dir = writeTree(tempDir('after'), AFTER);

  return async function newScene() {
    const scene = sceneOf(await open(stack), dir);
    const { installation } = scene;
    cpSync(storageOf(original), storageOf(installation), { recursive: true });
    for (const { metadata, spec } of appCharts) {
      const { name, labels, annotations } = metadata;
      const copy = { ...spec, helmRepo: spec.helmRepo && installation.helmRepo };
      await installation.createAppChart(name, copy, { labels, annotations });
    }
    return scene;
  };
}
