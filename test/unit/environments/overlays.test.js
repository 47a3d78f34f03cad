import { describe, expect, test } from 'vitest';
import { environmentsRepo, limitedText, messagesOf, overlayText, UNPINNED } from '../../support/environments.js';
import { smallChart, specText } from '../../support/repository.js';
import { HEAD, scanned } from '../scan/scanning.js';

const SPEC = `${HEAD}spec:
  description: Web
  values:
    tier: low
    debug: on
  settings:
    size: {type: integer, minimum: 5}
`;
const WEB = { ...UNPINNED, ...smallChart('web', '1.0.0', { 'appchart.yaml': SPEC }) };
const OVERLAY = `${HEAD}  annotations:\n    chartsync/overlay: production\n`;
const inProduction = (files, options) => scanned({ ...WEB, ...files }, { env: 'production', ...options });

describe('an overlay', () => {
  test('that git ignores stops its environment, which would get the values of the others', async () => {
    const local = overlayText('web', 'production', { values: { tier: 'top' } });
    const repo = await environmentsRepo({ ...WEB, '.gitignore': '*.local.yaml\n', 'production.local.yaml': local });
    for (const path of ['.', 'charts']) {
      const { problems } = await repo.apply('production', { path });
      expect(problems).toMatchObject([{ severity: 'error', rule: 'git-ignored', file: 'production.local.yaml' }]);
    }
    expect(repo.live('production', 'web')).toBeUndefined();
    expect((await repo.plan('staging')).problems).toMatchObject([{ severity: 'warning', rule: 'git-ignored' }]);
    expect((await repo.plan('production', { ignore: ['*.local.yaml'] })).problems).toEqual([]);
  });

  test('in a folder that git ignores does so too, unless it is a copy or in another checkout', async () => {
    const local = overlayText('web', 'production', { values: { tier: 'top' } });
    const repo = await environmentsRepo({ ...WEB, '.gitignore': 'local/\n', 'local/envs/web.yaml': local });
    await repo.git('init', '--quiet', 'local/other');
    repo.write({ 'local/other/web.yaml': local });
    expect((await repo.apply('production', { path: 'charts' })).problems).toMatchObject([
      { severity: 'error', rule: 'git-ignored', file: 'local/envs/web.yaml' },
    ]);
    expect((await repo.plan('staging')).problems).toEqual([]);
    expect((await repo.plan('production', { ignore: ['local'] })).problems).toEqual([]);
    await repo.commit({ 'production.yaml': local });
    expect((await repo.plan('production')).problems).toEqual([]);
  });

  test.each([
    ['sets a value as typed', 'values: {tier: 1.10}', { tier: '1.10', debug: 'on' }],
    ['removes a key with null', 'values: {debug: null}', { tier: 'low' }],
    ['removes a key with ~', 'values: {debug: ~}', { tier: 'low' }],
    ['keeps a quoted null as text', 'values: {debug: "null", tier: ""}', { tier: '', debug: 'null' }],
    ['removes a map with null', 'values: null', {}],
    ['changes nothing with a map that was left empty', 'values:', { tier: 'low', debug: 'on' }],
  ])('%s', async (_title, patch, values) => {
    const { appCharts, faults } = await inProduction({ 'production.yaml': `${OVERLAY}spec:\n  ${patch}\n` });
    expect(faults).toEqual([]);
    expect(appCharts).toMatchObject([{ source: 'charts/web/appchart.yaml', spec: { description: 'Web' } }]);
    expect(appCharts[0].spec.values).toEqual(values);
    expect(appCharts[0].annotations).toEqual({});
  });

  test("applies in its own environment alone, and is no part of the chart's content", async () => {
    const files = { 'charts/web/production.yaml': `${OVERLAY}spec: {settings: {size: {maximum: 9}}}` };
    const [production, staging, plain] = await Promise.all([
      inProduction(files),
      inProduction(files, { env: 'staging' }),
      inProduction({}),
    ]).then((scans) => scans.map(({ appCharts }) => appCharts[0]));
    expect(production.spec.settings.size).toEqual({ type: 'integer', minimum: '5', maximum: '9' });
    expect(staging.spec).toEqual(plain.spec);
    expect(production.chart.digest).toBe(plain.chart.digest);
  });

  test('counts when it lies outside the scanned path, and so does a fault that may hide one', async () => {
    const overlay = overlayText('web', 'production', { values: { tier: 'high' } });
    const other = {
      ...smallChart('api'),
      'envs/api.yaml': overlayText('api', 'production', {}),
      'x.yaml': `${HEAD}\t:`,
    };
    const narrow = await inProduction({ 'envs/web.yaml': overlay, ...other }, { path: 'charts/web' });
    expect(narrow).toMatchObject({ faults: [], appCharts: [{ spec: { values: { tier: 'high' } } }] });
    const broken = await inProduction({ 'envs/web.yaml': `${overlay}\tx: y` }, { path: 'charts/web' });
    expect(broken.faults).toEqual([expect.stringMatching(/^envs\/web.yaml:\d+ yaml$/)]);
  });

  test('works on a chart with no spec, and without apiVersion and kind', async () => {
    const overlay = 'metadata:\n  name: api\n  annotations: {chartsync/overlay: production}\nspec: {values: {a: b}}';
    const { appCharts, faults } = await inProduction(smallChart('api', '1.0.0', { 'production.yaml': overlay }));
    expect(faults).toEqual([]);
    expect(appCharts[0]).toMatchObject({
      source: 'charts/api',
      spec: { description: 'About api', values: { a: 'b' } },
    });
  });

  test('may name another chart, and neither folder is then published under its own name', async () => {
    const overlay = overlayText('web', 'staging', {}, { 'chartsync/chart': '../charts/next' });
    const files = { ...smallChart('next', '2.0.0'), 'envs/staging.yaml': overlay };
    for (const [env, directory] of Object.entries({ staging: 'charts/next', production: 'charts/web' })) {
      expect(await inProduction(files, { env })).toMatchObject({ faults: [], appCharts: [{ chart: { directory } }] });
    }
  });

  test.each([
    ['a field that it sets', 'spec:\n  settings:\n    size:\n      type: int\n', 'production.yaml:10 setting-type'],
    ['an unknown field', 'spec:\n  valuez: {}\n', 'production.yaml:8 unknown-field'],
    ['a field that it lacks', 'spec:\n  settings:\n    other: {minimum: 1}\n', 'production.yaml:9 field-type'],
    ['a field that it contradicts', 'spec:\n  settings:\n    size: {maximum: 2}\n', 'production.yaml:9 setting-bound'],
  ])('is named for an error in %s', async (_title, patch, fault) => {
    expect((await inProduction({ 'production.yaml': OVERLAY + patch })).faults).toEqual([fault]);
  });

  test('is not named for an error of the spec', async () => {
    const { faults } = await inProduction({
      'charts/web/appchart.yaml': SPEC.replace('integer', 'int'),
      'production.yaml': `${OVERLAY}spec: {settings: {size: {maximum: 9}}}`,
    });
    expect(faults).toEqual(['charts/web/appchart.yaml:11 setting-type']);
  });
});

test('a spec that is limited to other environments takes its chart with it, unless another spec shares that', async () => {
  const files = {
    ...smallChart('next', '1.0.0', { 'appchart.yaml': limitedText('canary', 'staging') }),
    'charts/web/debug.yaml': limitedText('web-debug', 'staging'),
  };
  expect(await inProduction(files)).toMatchObject({ names: ['web'], faults: [] });
  expect(await inProduction(files, { path: 'charts/next' })).toMatchObject({ names: [], faults: [] });
  expect((await inProduction(files, { env: 'staging' })).names).toEqual(['canary', 'web', 'web-debug']);
});

test.each([
  ['an overlay with no base', { 'a.yaml': overlayText('wbe', 'production', {}) }, /no base.*"wbe".*production/],
  [
    'an overlay whose base is limited to another environment',
    { 'charts/web/appchart.yaml': limitedText('web', 'staging'), 'a.yaml': OVERLAY },
    /no base/,
  ],
  ['two overlays', { 'a.yaml': OVERLAY, 'b.yaml': OVERLAY }, /two overlays for production, at a.yaml:6 and b.yaml:6/],
  ['an unknown environment', { 'a.yaml': overlayText('web', 'prodution', {}) }, /no environment.*\n.*mean production/],
  ['an unknown limit', { 'charts/web/a.yaml': limitedText('a', 'staging, qa') }, /no environment qa/],
  ['an empty limit', { 'charts/web/a.yaml': limitedText('a', '') }, /names no environment/],
  [
    'the annotation in the singular',
    { 'charts/web/a.yaml': specText('a', {}, { annotations: { 'chartsync/environment': 'staging' } }) },
    /did you mean chartsync\/environments/,
  ],
  [
    'a limit in an overlay',
    { 'a.yaml': overlayText('web', 'production', {}, { 'chartsync/environments': 'staging' }) },
    /move chartsync\/environments to the spec/,
  ],
  ['a spec that SOPS encrypted in part', { 'a.yaml': `${HEAD}sops: {mac: x}` }, /^this file is encrypted with SOPS/],
  [
    'a spec that SOPS encrypted whole',
    { 'charts/web/appchart.yaml': 'apiVersion: ENC[a]\nkind: ENC[b]\nsops: {mac: x}' },
    /^this file is encrypted with SOPS/,
  ],
])('%s is an error that says so', async (_title, files, message) => {
  const result = await inProduction(files);
  expect(messagesOf(result)).toEqual([expect.stringMatching(message)]);
  expect(result.problems[0]).toMatchObject({ severity: 'error', line: expect.any(Number) });
});

test.each(['web', 'shop'])('the overlay of %s is not blamed for a spec that cannot be read', async (name) => {
  const repo = await environmentsRepo({
    ...UNPINNED,
    ...smallChart('web', '1.0.0', { 'appchart.yaml': `${specText(name)}<<<<<<< HEAD\na: b\n` }),
    'production.yaml': overlayText(name, 'production', { settings: { port: { maximum: '9' } } }),
  });
  expect((await repo.check()).problems).toMatchObject([{ file: 'charts/web/appchart.yaml', line: 6, rule: 'yaml' }]);
});

test('a Secret that SOPS encrypted is none of our business', async () => {
  const secret = 'apiVersion: ENC[a]\nkind: ENC[b]\ndata: {token: "ENC[c]"}\nsops: {mac: x}';
  expect((await inProduction({ 'secret.yaml': secret })).faults).toEqual([]);
});

test('a value that looks like a variable draws a warning that does not repeat it', async () => {
  const placeholder = (inside) => `$${`{${inside}}`}`;
  const values = { a: `x${placeholder('TOKEN')}`, b: placeholder('TOKEN:-x'), c: placeholder('{ secrets.TOKEN }') };
  const result = await inProduction({
    'a.yaml': overlayText('web', 'production', { values: { ...values, d: '$5 {x}' } }),
  });
  expect(result.problems).toMatchObject(
    Array(3).fill({ severity: 'warning', rule: 'value-placeholder', file: 'a.yaml' }),
  );
  expect(messagesOf(result).join()).not.toContain('TOKEN');
});

describe('chartsync.yaml', () => {
  test("gives an environment's options over the file's own, and beneath the run's", async () => {
    const config = { 'chartsync.yaml': 'in-use: update\nenvironments:\n  staging:\n  production: {in-use: versioned}' };
    expect((await inProduction(config)).names).toEqual(['web-1-0-0']);
    expect((await inProduction(config, { env: 'staging' })).appCharts[0].inUse).toBe('update');
    expect((await inProduction(config, { inUse: 'block' })).appCharts[0].inUse).toBe('block');
  });

  test.each([
    ['environments:\n  production:\n    kubeconfig: x', /^chartsync.yaml:3: kubeconfig cannot be set here/],
    ['environments:\n  production: {show-values: true}', /show-values cannot be set here/],
    ['env: production', /env cannot be set here/],
    ['environments:\n  production: {pined: true}', /did you mean pinned/],
    ['environments:\n  production: {pinned: maybe}', /"maybe" is not true or false/],
    ['environments:\n  production: pinned', /an environment holds options/],
    ['environments: [production]', /environments is a map/],
    ['environments:\n  "a, b":', /cannot name an environment/],
    ['pinned: true', /pinned belongs to an environment/],
    ['environments:\n  prod:', /declares no environment production\nuse one of prod/],
    ['prune: true', /there is no environment production/],
  ])('refuses %j', async (text, message) => {
    await expect(inProduction({ 'chartsync.yaml': text })).rejects.toThrow(message);
  });
});
