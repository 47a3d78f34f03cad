import { test } from 'vitest';
import { applicationChart } from '../support/epinio.js';
import { appOf, bareChart } from './scene.js';

const REFUSED = 'apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: Not_A_Name\n';

export function moveTests(scene, { prefix = '' }) {
  async function appChart(name, chart) {
    const helmChart = await scene.epinio.charts.publish(chart);
    await scene.epinio.installation.createAppChart(name, { helmChart, settings: { size: { type: 'integer' } } });
    return name;
  }
  const chartOf = async (app) => (await scene.epinio.showApp(app)).configuration.appchart;

  test('a running app can change its AppChart from 1.14.2', async ({ expect }) => {
    const { epinio } = scene;
    const [from, to] = [`${prefix}from`, `${prefix}to`];
    await Promise.all([from, to].map((name) => appChart(name, applicationChart(name))));
    await epinio.installation.createAppChart(`${prefix}plain`, {});
    const app = await epinio.pushApp(appOf(`${prefix}moving`, from, { settings: { size: '1' } }));
    const move = async (appchart) => {
      const { status, error } = await epinio.updateApp(app, { appchart });
      return [status, error, await chartOf(app), (await epinio.release(app)).chart.metadata.name];
    };

    if (epinio.since('1.14.2')) {
      expect(await move('absent')).toEqual([404, "application chart 'absent' does not exist", from, from]);
      expect(await move(`${prefix}plain`)).toEqual([400, 'setting "size": not known', from, from]);
      expect(await move(to)).toEqual([200, undefined, to, to]);
    } else {
      expect(await move(to)).toEqual([400, 'unable to change app chart of active application', from, from]);
      await epinio.updateApp(app, { instances: 0 });
      await expect.poll(async () => (await epinio.showApp(app)).status).toBe('created');
      expect(await move(to)).toEqual([200, undefined, to, from]);
    }
  });

  test('after a failed deploy, 1.14.2 restores the AppChart and not the settings', async ({ expect }) => {
    const { epinio } = scene;
    const good = await appChart(`${prefix}good`, bareChart('good'));
    const bad = await appChart(`${prefix}bad`, { ...bareChart('bad'), 'templates/bad.yaml': REFUSED });
    const app = await epinio.pushApp(appOf(`${prefix}failing`, good));
    expect((await epinio.updateApp(app, { appchart: 'absent' })).status).toBe(epinio.since('1.14.2') ? 404 : 500);

    const { status, error } = await epinio.updateApp(app, { appchart: bad, settings: { size: '2' }, instances: 2 });
    expect([status, error]).toEqual([500, expect.stringMatching(/rolled back.*Not_A_Name/s)]);
    const { configuration } = await epinio.showApp(app);
    expect(configuration).toMatchObject({ appchart: epinio.since('1.14.2') ? good : bad, settings: { size: '2' } });
    const history = (await epinio.revisions(app)).map(({ chart, info }) => `${chart.metadata.name} ${info.status}`);
    expect(history).toEqual(['good superseded', 'bad failed', 'good deployed']);
  });
}
