import { test } from 'vitest';
import { applicationChart, IMAGE } from '../support/epinio.js';
import { EPINIO_API } from '../support/installation.js';
import { appOf, bareChart, NAMESPACE } from './scene.js';

const NAME_LABEL = 'app.kubernetes.io/name';
const CLAIM = `apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ .Release.Name }}
spec:
  accessModes: [ReadWriteOnce]
  resources: { requests: { storage: 1Gi } }
`;

export function restartTests(scene, { thorough }) {
  async function appWith(name, chart, rest) {
    const { epinio } = scene;
    await epinio.installation.createAppChart(name, { helmChart: await epinio.charts.publish(chart(name)) });
    return epinio.pushApp(appOf(name, name, rest));
  }

  test('a deploy that overlaps another uninstalls the app, and installs it anew', async ({ expect }) => {
    const { epinio } = scene;
    const files = thorough ? { 'templates/claim.yaml': CLAIM } : {};
    const app = await appWith('overlap', (name) => applicationChart(name, '1.0.0', files));
    const { name } = await epinio.release(app);
    const paths = [
      `/apis/apps/v1/namespaces/${NAMESPACE}/deployments/${name}`,
      ...(thorough ? [`/api/v1/namespaces/${NAMESPACE}/persistentvolumeclaims/${name}`] : []),
    ];
    const uids = () => Promise.all(paths.map(async (path) => (await epinio.cluster.api('GET', path)).metadata.uid));
    const before = await uids();

    const letItStart = epinio.cluster.kubelet.withholdReady((pod) => pod.metadata.labels[NAME_LABEL] === app.name);
    const first = epinio.restartApp(app);
    await expect.poll(async () => (await epinio.release(app)).info.status).toBe('pending-upgrade');
    const second = epinio.restartApp(app);
    await expect.poll(epinio.log).toMatch(/remove existing release.*pending-upgrade/);
    await letItStart();
    const replies = await Promise.all([first, second]);
    expect(replies.map(({ status }) => status)).toEqual([200, 200]);
    expect(await epinio.revisions(app)).toHaveLength(1);
    expect((await uids()).filter((uid) => before.includes(uid))).toEqual([]);
  });

  if (thorough) {
    test('a PATCH does not deploy an app without Pods, and no revision is ever dropped', async ({ expect }) => {
      const { epinio } = scene;
      const app = await appWith('history', bareChart);
      expect((await epinio.updateApp(app, { appchart: 'history' })).status).toBe(200);
      expect(await epinio.revisions(app)).toHaveLength(1);
      // The Helm program would keep ten.
      for (let count = 0; count < 11; count++) await epinio.restartApp(app);
      expect(await epinio.revisions(app)).toHaveLength(12);
    });
  }

  test('an app is stored and shown as we read it, and a staging one is not deployed by a PATCH', async ({ expect }) => {
    const { epinio } = scene;
    await epinio.createConfiguration({ namespace: NAMESPACE, name: 'shown' });
    const given = { environment: { A: 'b' }, configurations: ['shown'] };
    const app = await appWith('shown', applicationChart, given);
    const shown = await epinio.showApp(app);
    expect(shown).toMatchObject({
      meta: { name: 'shown', namespace: NAMESPACE },
      configuration: { ...given, appchart: 'shown', instances: 1, routes: [] },
      deployment: { desiredreplicas: 1, readyreplicas: 1, username: 'admin' },
      image_url: IMAGE,
      status: 'running',
    });
    expect(shown.configuration.environment_grouped).toEqual({ user: { A: 'b' }, service: { 'shown/key': 'value' } });
    expect(Object.values(shown.deployment.replicas)).toMatchObject([{ ready: true, restarts: 0 }]);

    const selector =
      'app.kubernetes.io/name=shown,app.kubernetes.io/managed-by=epinio,app.kubernetes.io/component=application';
    const { items } = await epinio.cluster.api(
      'GET',
      `/api/v1/namespaces/${NAMESPACE}/secrets?labelSelector=${selector}`,
    );
    expect(items.map(({ metadata, data }) => [metadata.name, metadata.labels['epinio.io/area'], data])).toEqual([
      ['shown-config-4b0b4422a372959167f93a5e4657d4b49e1be525', 'configuration', { shown: '' }],
      ['shown-env-456ab7e10150b1bccb83afb5d5b254223cae2a2b', 'environment', { A: btoa('b') }],
      ['shown-scale-4df3183fe01004adf916aa2b1bfbbebee6937ce8', 'scaling', { desired: btoa('1') }],
      ['shown-svc-4268076df5ad1ea4e4d671f2edf6e544cbae2185', 'service', undefined],
    ]);

    const labels = { 'app.kubernetes.io/name': 'shown', 'app.kubernetes.io/part-of': NAMESPACE };
    const template = { spec: { restartPolicy: 'Never', containers: [{ name: 'build', image: IMAGE }] } };
    const metadata = { namespace: 'epinio', name: 'stage-shown', labels };
    await epinio.cluster.apply({ apiVersion: 'batch/v1', kind: 'Job', metadata, spec: { suspend: true, template } });
    expect(await epinio.showApp(app)).toMatchObject({ status: 'staging', stagingstatus: 'active' });
    expect((await epinio.updateApp(app, { appchart: 'shown' })).status).toBe(200);
    expect(await epinio.revisions(app)).toHaveLength(1);
  });

  test('a PATCH with the current AppChart deploys the same image, and a restart retags it with the stage id', async ({
    expect,
  }) => {
    const { epinio } = scene;
    const app = await appWith('staged', applicationChart);
    await epinio.cluster.api('PATCH', `${EPINIO_API}/namespaces/${NAMESPACE}/apps/staged`, { spec: { stageid: 'b2' } });
    expect((await epinio.updateApp(app, { appchart: 'staged' })).error).toBeUndefined();
    expect((await epinio.restartApp(app)).error).toBeUndefined();
    const passed = (await epinio.revisions(app)).map(({ config: { epinio: values } }) => [
      values.imageURL,
      'start' in values,
    ]);
    const retagged = 'images.example.com/shop:b2';
    expect(passed).toEqual([
      [IMAGE, false],
      [IMAGE, false],
      [retagged, true],
    ]);
    expect((await epinio.showApp(app)).image_url).toBe(retagged);
  });

  test('a restart is refused with no app, image, instances or AppChart', async ({ expect }) => {
    const { epinio } = scene;
    const refusal = (app) => epinio.restartApp(app).then(({ status, error }) => `${status} ${error}`);
    expect(await refusal(appOf('absent'))).toBe("404 application 'absent' does not exist");
    expect(await refusal({ namespace: 'default', name: 'absent' })).toBe("404 namespace 'default' does not exist");
    const app = await appWith('orphan', bareChart);
    const [unbuilt, stopped] = [appOf('unbuilt', 'orphan'), appOf('stopped', 'orphan', { instances: 0 })];
    await Promise.all([unbuilt, stopped].map(epinio.createApp));
    expect(await refusal(unbuilt)).toBe('500 cannot deploy app without imageURL');
    expect(await refusal(stopped)).toBe('400 No restart possible for an application with no instances');
    expect((await epinio.call('DELETE', '/appcharts/orphan')).status).toBe(200);
    expect(await refusal(app)).toBe('500 unable to deploy, chart orphan not found');
  });
}
