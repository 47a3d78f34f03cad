// What status costs when it also reads every app's Pods.
import pLimit from 'p-limit';
import { tools } from '../support/tools.js';
import { deployedApps } from './deployed.js';
import { growthRow, memoryRow, timedChartsync, timedJson } from './measure.js';

/** Gives each Deployment of these namespaces a ready Pod, as its controller and a kubelet would. */
async function startPods({ api }, namespaces) {
  for (const namespace of namespaces) {
    const [deployments, pods] = [
      `/apis/apps/v1/namespaces/${namespace}/deployments`,
      `/api/v1/namespaces/${namespace}/pods`,
    ];
    await pLimit(8).map(
      (await api('GET', deployments)).items,
      async ({ metadata: { name, uid, generation }, spec }) => {
        const owner = { apiVersion: 'apps/v1', kind: 'ReplicaSet', name: `${name}-abc`, uid };
        const labels = { ...spec.template.metadata.labels, 'pod-template-hash': 'abc' };
        await api('POST', pods, { metadata: { name, labels, ownerReferences: [owner] }, spec: spec.template.spec });
        await api('PATCH', `${pods}/${name}/status`, { status: { conditions: [{ type: 'Ready', status: 'True' }] } });
        const status = { observedGeneration: generation, replicas: 1, updatedReplicas: 1 };
        await api('PATCH', `${deployments}/${name}/status`, { status });
      },
    );
  }
}

/** Every app is behind, which costs most: status then also finds out whether a rollout would leave it out. */
export async function health(stack) {
  const { site, next, growTo } = await deployedApps(stack);
  await timedChartsync(['apply', '--no-render', '--in-use', 'update', ...site.args], next().repository, { update: 1 });
  const started = new Set();
  async function runWith(amount) {
    const added = new Set(
      (await growTo(amount)).map(({ namespace }) => namespace).filter((name) => !started.has(name)),
    );
    await startPods(site.cluster, added);
    for (const name of added) started.add(name);
    const run = await timedJson(['status', '--helm', tools.helm3, ...site.args]);
    const isWell = ({ state, nextDeploy, health }) => state === 'behind' && nextDeploy === 'ok' && health === 'healthy';
    const other = run.apps.find((app) => !isWell(app));
    if (other || run.apps.length !== amount)
      throw new Error(`status did not judge every app: ${JSON.stringify(other)}`);
    return run;
  }
  const [small, big] = [await runWith(500), await runWith(5000)];
  const title = 'Status with health, 5,000 running apps';
  return [growthRow(title, small, big), memoryRow(`${title}: peak memory`, big, 400)];
}
