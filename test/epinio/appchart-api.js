import { test } from 'vitest';
import { EPINIO_API } from '../support/installation.js';
import { changeOf, specText, syncedRepo } from '../support/repository.js';
import { appOf, NAMESPACE } from './scene.js';

export function appChartApiTests(scene) {
  test('the API target creates, changes, empties, moves and prunes an AppChart, and is then silent', async ({
    expect,
  }) => {
    const { epinio } = scene;
    const repo = await syncedRepo({}, { ...epinio.optionsAs('manager'), owner: 'api' });
    const tarball = { helmChart: `${epinio.charts.url}/api-1.0.0.tgz` };
    const full = {
      ...tarball,
      description: 'Two\nlines <&> é',
      shortDescription: 'Short',
      values: { a: '1', empty: '' },
      settings: { size: { type: 'integer', minimum: '0' }, mode: { type: 'string', enum: ['a', 'b'] } },
    };
    for (const [spec, action] of [
      [full, 'create'],
      [{ ...full, values: { b: '2' }, settings: { on: { type: 'bool' } } }, 'update'],
      [{ helmRepo: `${epinio.charts.url}/api`, helmChart: 'api:1.0.0' }, 'update'],
      [tarball, 'update'],
    ]) {
      repo.write({ 'api.yaml': specText('api', spec) });
      expect(changeOf(await repo.apply(), 'api')).toMatchObject({ action, outcome: 'done' });
      const { values = {}, settings = {}, helmChart, helmRepo } = (await epinio.installation.appChart('api')).spec;
      expect({ values, settings, helmChart, helmRepo }).toEqual({
        values: {},
        settings: {},
        ...spec,
        description: undefined,
        shortDescription: undefined,
      });
      expect(changeOf(await repo.plan(), 'api').action).toBe('unchanged');
    }

    repo.write({ 'api.yaml': null });
    const prune = async () => changeOf(await repo.apply({ prune: true, allowEmpty: true }), 'api');
    await epinio.createApp(appOf('user-of-api', 'api'));
    expect(await prune()).toMatchObject({ action: 'blocked', usedBy: [`${NAMESPACE}/user-of-api`] });
    await epinio.cluster.api('DELETE', `${EPINIO_API}/namespaces/${NAMESPACE}/apps/user-of-api`);
    expect(await prune()).toMatchObject({ action: 'delete', outcome: 'done' });
    expect(await epinio.installation.appChart('api')).toBeUndefined();
  });

  test('AppCharts are written and refused as we expect', async ({ expect }) => {
    const { call, installation, cluster } = scene.epinio;
    const answer = (...args) => call(...args).then(({ status, error }) => [status, error].join(' ').trim());
    const show = async () => (await call('GET', '/appcharts/raw')).body;
    const meta = { name: 'raw', createdAt: expect.any(String) };
    const fields = { description: 'd', helm_chart: 'c', helm_repo: 'r', values: { a: 'b' } };

    expect(await answer('POST', '/appcharts', { name: 'raw', ...fields })).toBe('201');
    expect((await installation.appChart('raw')).metadata.labels).toEqual({
      'app.kubernetes.io/managed-by': 'epinio',
      'epinio.io/area': 'epinio',
    });
    expect(await answer('POST', '/appcharts', { name: 'raw' })).toBe("409 appchart 'raw' already exists");
    expect(await answer('POST', '/appcharts', { name: 'Not_A_Name' })).toMatch(/^500 .*Not_A_Name/);
    expect(await answer('POST', '/appcharts', '{')).toMatch(/^400 /);
    expect(await answer('PATCH', '/appcharts/raw', { values: { a: 1 } })).toMatch(/^400 json: cannot unmarshal/);
    expect(await answer('PATCH', '/appcharts/raw', { description: '', helm_repo: '', values: null })).toBe('200');
    expect(await show()).toEqual({ meta, ...fields });

    // An App without its Secrets is not listed, and still counts.
    const metadata = { namespace: NAMESPACE, name: 'bare' };
    await cluster.apply({
      apiVersion: 'application.epinio.io/v1',
      kind: 'App',
      metadata,
      spec: { origin: {}, chartname: 'raw' },
    });
    expect((await call('GET', '/applications')).body.map((app) => app.meta.name)).not.toContain('bare');
    expect(await answer('PATCH', '/appcharts/raw', { values: {} })).toBe('200');
    expect(await show()).toEqual({ meta, ...fields, values: undefined, bound_apps: true });

    const hasPush = scene.epinio.since('1.14.3');
    expect(await answer('PATCH', '/appcharts/raw', { helm_chart: 'other' })).toMatch(hasPush ? /^409/ : /^200/);
    expect(await answer('POST', '/appcharts/push', '')).toMatch(hasPush ? /^400/ : /^405 Method not allowed$/);
    expect(await answer('DELETE', '/appcharts/raw')).toBe('200');
    for (const method of ['GET', 'PATCH', 'DELETE']) {
      const body = method === 'PATCH' ? {} : undefined;
      expect(await answer(method, '/appcharts/raw', body)).toBe("404 application chart 'raw' does not exist");
    }
    expect(await answer('GET', '/absent')).toBe("404 route '/api/v1/absent' does not exist");
  });
}
