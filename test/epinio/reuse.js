import { test } from 'vitest';
import { status } from '../../src/commands/status/status.ts';
import { testRuntime, tools } from '../support/index.js';
import { appOf, declared } from './scene.js';

const note = (text) => ({
  'templates/note.yaml': `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: r{{ .Release.Name }}\ndata:\n  text: "${text}"\n`,
});
const NEW_DEFAULT = { 'values.yaml': 'metrics:\n  port: 9090\n', ...note('{{ .Values.metrics.port }}') };

export function reuseTests(scene, { prefix = '', thorough }) {
  const cases = [
    ['a new version', '1.1.0', (epinio) => !epinio.since('1.14.2')],
    ['the same version', '1.0.0', () => true],
  ];
  test.for(thorough ? cases : cases.slice(0, 1))(
    'the plan knows whether a new default reaches an app under %s',
    async ([, version, isReused], { expect }) => {
      const { epinio } = scene;
      const name = `${prefix}default-${version.replaceAll('.', '')}`;
      const web = await declared(epinio, name);
      await web.apply(await web.tarball('1.0.0'));
      const app = await epinio.pushApp(appOf(name, name));

      const next = await web.tarball(version, NEW_DEFAULT);
      const { action, reasons } = await web.plan(next);
      await web.apply(next);
      const { error } = await epinio.restartApp(app);
      if (isReused(epinio)) {
        expect([action, reasons.join()]).toEqual([
          'blocked',
          expect.stringMatching(/old release's values.*metrics\.port/),
        ]);
        expect(error).toMatch(/metrics\.port/);
      } else {
        expect([action, error]).toEqual(['update', undefined]);
      }
    },
  );

  test("a release holds the chart's defaults beside what Epinio passed, and is current all the same", async ({
    expect,
  }) => {
    const { epinio } = scene;
    const name = `${prefix}merged`;
    const web = await declared(epinio, name);
    const files = { 'values.yaml': 'userConfig: { account: null, size: 1Gi }\nchartConfig: { tier: basic }\n' };
    const spec = await web.tarball('1.0.0', files, {
      values: { mode: 'fast' },
      settings: { port: { type: 'integer' } },
    });
    await web.apply(spec);
    const app = await epinio.pushApp(appOf(name, name, { settings: { port: '80' } }));
    const { userConfig, chartConfig } = (await epinio.release(app)).config;
    expect(userConfig).toEqual({ account: null, size: '1Gi', port: 80 });
    expect(chartConfig).toEqual({ tier: 'basic', mode: 'fast' });
    const { apps } = await status([name], { ...epinio.installation.options, helm: tools.helm3 }, testRuntime());
    expect(apps).toMatchObject([{ state: 'current', nextDeploy: 'ok' }]);
  });

  test("the plan knows whether a key that leaves the AppChart's values leaves the app", async ({ expect }) => {
    const { epinio } = scene;
    const name = `${prefix}removed`;
    const web = await declared(epinio, name);
    const spec = await web.tarball('1.0.0', note('{{ (.Values.chartConfig).mode }}'));
    await web.apply({ ...spec, values: { mode: 'fast' } });
    const app = await epinio.pushApp(appOf(name, name));

    const { impact } = await web.plan(spec);
    await web.apply(spec);
    expect((await epinio.restartApp(app)).error).toBeUndefined();
    const leaves = epinio.since('1.14.2');
    expect((await epinio.release(app)).config.chartConfig).toEqual(leaves ? undefined : { mode: 'fast' });
    expect(impact.groups[0].diff.includes('-  text: fast')).toBe(leaves);
  });
}
