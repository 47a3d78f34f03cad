import { afterAll, beforeAll, expect, test } from 'vitest';
import { needs } from '../support/index.js';
import { startLiveCluster } from '../support/live/cluster.js';

needs('scheduling')('the stand-ins of a live cluster', () => {
  let cluster;
  beforeAll(async () => {
    cluster = await startLiveCluster();
  });
  afterAll(() => cluster?.stop());

  async function deploy(namespace, container, volumes) {
    await cluster.createNamespace(namespace);
    const labels = { app: 'shop' };
    const containers = [{ name: 'main', image: 'images.example.com/shop:1', ...container }];
    const spec = {
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: { containers, volumes } },
    };
    await cluster.apply({ apiVersion: 'apps/v1', kind: 'Deployment', metadata: { namespace, name: 'shop' }, spec });
    return () => cluster.kubelet.pods(namespace)[0]?.status.conditions?.find(({ type }) => type === 'Ready');
  }

  test('a Pod waits for its claim, its Secret and the key', async () => {
    const env = [{ name: 'TOKEN', valueFrom: { secretKeyRef: { name: 'api', key: 'token' } } }];
    const volumes = [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }];
    const ready = await deploy('waits', { env, volumeMounts: [{ name: 'data', mountPath: '/data' }] }, volumes);
    const add = (kind, name, more) =>
      cluster.apply({ apiVersion: 'v1', kind, metadata: { namespace: 'waits', name }, ...more });
    await add('PersistentVolumeClaim', 'data', {
      spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
    });
    await expect.poll(() => ready()?.message).toContain('secrets "api" not found');
    await add('Secret', 'api', { stringData: { other: 'x' } });
    await expect.poll(() => ready()?.message).toContain("couldn't find key token");
    await add('Secret', 'api', { stringData: { token: 'x' } });
    await expect.poll(() => ready()?.status).toBe('True');
  });

  test('readiness can be withheld, a container can crash, and deleted Pods go', async () => {
    const chosen = (pod) => pod.metadata.namespace === 'told';
    const release = cluster.kubelet.withholdReady(chosen);
    const ready = await deploy('told');
    await expect.poll(() => ready()?.status).toBe('False');
    await release();
    await expect.poll(() => ready()?.status).toBe('True');
    expect(await cluster.kubelet.restartContainer(chosen)).toBe(1);
    await expect.poll(() => cluster.kubelet.pods('told')[0].status.containerStatuses[0].restartCount).toBe(1);
    await cluster.api('DELETE', '/apis/apps/v1/namespaces/told/deployments/shop');
    await expect.poll(() => cluster.kubelet.pods('told')).toEqual([]);
  });
});
