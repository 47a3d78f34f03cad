import { test } from 'vitest';
import { readSetting } from '../../src/model/setting.ts';
import { appPath } from '../support/epinio.js';
import { appOf, bareChart, declared } from './scene.js';

const NUMBERS = ['1', '-0', '+5', '05', '1.', '.5', '1e3', '1E+3', '1e', '1e999', '1e-999', ' 1', '1 ', '', '1,5', '٣']
  .concat([
    '1_0',
    '_1',
    '1_',
    '1__0',
    '1_.0',
    '1e1_0',
    '0x10',
    '0x1p4',
    '0X_1.8P-1',
    '0x.8p1',
    '0xp1',
    '0x1p9999',
    '0b1',
  ])
  .concat(['9223372036854775807', '9223372036854775808', '-9223372036854775808', '+nan', 'infinit']);

const CASES = [
  [{ type: 'bool' }, ['true', 'True', 'TRUE', 'tRue', 't', 'F', '1', '0', 'yes', 'on', '', '2']],
  [{ type: 'integer' }, NUMBERS],
  [{ type: 'number' }, NUMBERS],
  [{ type: 'integer', minimum: '1.5', maximum: '1e1' }, ['1', '2', '10', '11']],
  [{ type: 'number', minimum: '-0x1p0', maximum: '1_0' }, ['-1.01', '-1', '10', '10.01', 'inf']],
  [{ type: 'number', minimum: 'low' }, ['1']],
  [{ type: 'integer', enum: ['1'] }, ['2']],
  [{ type: 'string', enum: ['a', ''], minimum: 'low' }, ['a', 'A', '', 'a ']],
  [{ type: 'float' }, ['1']],
].flatMap(([setting, texts]) => texts.map((text) => ({ setting, text })));

export function settingsTests(scene, { thorough }) {
  test('we refuse exactly the settings that Epinio refuses', async ({ expect }) => {
    const { epinio } = scene;
    const column = (key) => Object.fromEntries(CASES.map((each, index) => [`s${index}`, each[key]]));
    const [declarations, settings] = [column('setting'), { ...column('text'), undeclared: '1' }];
    await epinio.installation.createAppChart('typed', { settings: declarations });
    const app = appOf('typed', 'typed', { settings });
    await epinio.createApp(app);

    const { status, body } = await epinio.call('GET', `${appPath(app)}/validate-cv`);
    const described = (names) => names.map((name) => JSON.stringify([declarations[name], settings[name]])).sort();
    const theirs = body.errors.map(({ title }) => /^setting "(\w+)"/.exec(title)[1]);
    const ours = Object.keys(settings).filter((name) => 'refused' in readSetting(declarations, name, settings[name]));
    expect(status).toBe(400);
    expect(described(ours)).toEqual(described(theirs));
  });

  test.for(thorough ? ['NaN', '-Infinity'] : ['NaN'])(
    'the number %s passes validation, and fails the deploy',
    async (text, { expect }) => {
      const { epinio } = scene;
      const name = `not-finite-${text.length}`;
      const settings = { ratio: { type: 'number' } };
      const helmChart = await epinio.charts.publish(bareChart(name));
      await epinio.installation.createAppChart(name, { helmChart, settings });
      const app = appOf(name, name, { settings: { ratio: text } });
      await epinio.createApp(app);
      expect((await epinio.call('GET', `${appPath(app)}/validate-cv`)).status).toBe(200);
      expect((await epinio.deployApp(app)).status).toBe(500);
      expect(readSetting(settings, 'ratio', text)).toHaveProperty('refused');
    },
  );

  test('a change of settings that we block fails the next deploy', async ({ expect }) => {
    const { epinio } = scene;
    const web = await declared(epinio, 'narrowed');
    const helmChart = await epinio.charts.publish(bareChart('narrowed'));
    await web.apply({ helmChart, settings: { size: { type: 'integer' } } });
    const app = await epinio.pushApp(appOf('narrowed', 'narrowed', { settings: { size: '8' } }));
    for (const [settings, error] of [
      [{ size: { type: 'integer', maximum: '4' } }, 'unable to deploy. setting "size": out of bounds, "8" too large'],
      [{}, "unable to deploy. Setting 'size' unknown"],
    ]) {
      const { reasons } = await web.apply({ helmChart, settings });
      expect(reasons.join()).toContain('breaks the next deploy of workspace/narrowed');
      expect(await epinio.restartApp(app)).toMatchObject({ status: 500, error });
      await web.apply({ helmChart, settings: { size: { type: 'integer' } } });
    }
    expect(await epinio.revisions(app)).toHaveLength(1);
  });
}
