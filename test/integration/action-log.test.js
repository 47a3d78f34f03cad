import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { gitRepo, needs, serve, tempDir, tools, writeTree } from '../support/index.js';
import { rendered } from '../support/rendered-markdown.js';
import { chartFiles, onEachNode, specText } from '../support/runner.js';

const BAD_SPEC = specText('web', 'spec:\n  settings:\n    debug:\n      type: boolean\n');

/** Every form of workflow command, then what would change the summary's structure. */
const HOSTILE =
  'x\n::set-env name=A::1\n  ::add-path::/x\r::stop-commands::x\n##[set-output name=a]1 %0A::add-matcher::x\n```\n</details><img src=x> | @acme/all';
const HOSTILE_NAME = '::add-path::b ##[add-matcher]c,line=9 <img> `@acme';

function expectInert({ commands, summary }) {
  const ours = ['group', 'endgroup', 'error', 'warning', 'add-mask'];
  expect(commands.filter(({ name }) => !ours.includes(name))).toEqual([]);
  const page = rendered(summary);
  expect(page.outline).not.toContain('img');
  expect(page.activeText).not.toContain('@');
}

onEachNode('the log', (runAction) => {
  const inDirectory = (inputs) => ({ 'target-dir': tempDir('target'), ...inputs });
  const errorsOf = ({ commands }) => commands.filter(({ name }) => name === 'error');

  test('each phase is a group, and the result stands outside them', async () => {
    const { dir } = await gitRepo(chartFiles('web'));
    const { commands, log } = await runAction(inDirectory({ command: 'apply' }), { workspace: dir });
    const phases = ['Scan', 'Plan', 'Apply'].flatMap((title) => [`group ${title}`, 'endgroup ']);
    expect(commands.map(({ name, message }) => `${name} ${message}`)).toEqual(phases);
    expect(log.split('::endgroup::').at(-1)).toMatch(/\+ create web.*1 created/s);
  });

  describe('annotations', () => {
    const files = chartFiles('web', '1.0.0', { 'appchart.yaml': BAD_SPEC });

    test('are relative to the workspace when the checkout is in a subfolder', async () => {
      const { dir } = await gitRepo(files);
      const folder = dir.split('/').at(-1);
      const result = await runAction(inDirectory({ path: `${folder}/charts` }), { workspace: join(dir, '..') });
      expect(errorsOf(result)).toMatchObject([
        { file: `${folder}/charts/web/appchart.yaml`, line: '8', title: 'chartsync: setting-type' },
      ]);
    });

    test('are relative to the workspace when there is no .git', async () => {
      const workspace = writeTree(tempDir('workspace'), files);
      const result = await runAction(inDirectory({ path: 'charts/web' }), { workspace });
      expect(errorsOf(result)).toMatchObject([{ file: 'charts/web/appchart.yaml', line: '8' }]);
    });

    test('name no file outside the workspace', async () => {
      const result = await runAction(inDirectory({ path: (await gitRepo(files)).dir }), { workspace: tempDir() });
      expect(errorsOf(result).map(({ file }) => file)).toEqual([undefined]);
    });

    test('put a blocked change on its chart', async () => {
      const repo = await gitRepo(chartFiles('web'));
      repo.write({ 'charts/web/values.yaml': 'a: 1\n' });
      expect(errorsOf(await runAction({ base: 'HEAD' }, { workspace: repo.dir }))).toMatchObject([
        { file: 'charts/web/Chart.yaml', message: expect.stringMatching(/^web is blocked: .*values\.yaml/) },
      ]);
    });

    needs('helm4')('from Helm', () => {
      test('put a template that does not render on its line', async () => {
        const workspace = writeTree(tempDir(), chartFiles('web', '1.0.0', { 'templates/bad.yaml': '\n{{ nope }}\n' }));
        const result = await runAction({ command: 'check' }, { workspace, helm: tools.helm4 });
        expect(errorsOf(result)).toMatchObject([{ file: 'charts/web/templates/bad.yaml', line: '2' }]);
      });

      test('keep what a template says as text', async () => {
        const template = `{{ fail ${JSON.stringify(HOSTILE)} }}`;
        const workspace = writeTree(tempDir(), chartFiles('web', '1.0.0', { 'templates/bad.yaml': template }));
        const result = await runAction({ command: 'check', verbose: 'true' }, { workspace, helm: tools.helm4 });
        expect(result.errors.join()).toContain('set-env');
        expectInert(result);
      });
    });
  });

  describe('hostile text stays text', () => {
    test("from a chart's files, their names and a spec", async () => {
      const repo = await gitRepo(chartFiles('web'));
      const spec = specText('web', `spec:\n  description: ${JSON.stringify(HOSTILE)}\n`);
      repo.write(chartFiles('web', '1.0.0', { [HOSTILE_NAME]: HOSTILE, 'appchart.yaml': spec }));
      const result = await runAction({ base: 'HEAD', verbose: 'true' }, { workspace: repo.dir });
      expect(result.plan.changes).toMatchObject([{ action: 'blocked', files: [{ path: HOSTILE_NAME }] }]);
      expect(result.log).toContain('set-env');
      expectInert(result);
    });

    test("from a broken spec's name and keys", async () => {
      const spec = specText(
        'web',
        `spec:\n  helmChart: https://charts.invalid/a.tgz\n  ${JSON.stringify(HOSTILE)}: a\n`,
      );
      const workspace = writeTree(tempDir(), { [`a\n${HOSTILE_NAME}.yaml`]: spec });
      const result = await runAction({ command: 'check' }, { workspace });
      expect(errorsOf(result)).toMatchObject([{ file: expect.stringContaining('line=9 <img>'), line: '7' }]);
      expectInert(result);
    });

    test('from a server', async () => {
      const server = await serve((_, response) => response.writeHead(400).end(JSON.stringify({ message: HOSTILE })));
      const workspace = writeTree(tempDir(), chartFiles('web'));
      const inputs = { 'epinio-url': server.url, 'epinio-token': 'some-token', verbose: 'true' };
      const result = await runAction(inputs, { workspace }).finally(server.stop);
      expect(result.errors.join()).toContain('set-env');
      expectInert(result);
    });

    test('from an input', async () => {
      const result = await runAction({ command: 'check', path: HOSTILE_NAME }, { workspace: tempDir() });
      expect(result.errors.join()).toContain('add-path');
      expectInert(result);
    });

    test('from an input that may be a secret, which is not repeated', async () => {
      const result = await runAction({ command: HOSTILE }, { workspace: tempDir() });
      expect(result.errors).toEqual(['the input command is not one of plan, apply, check, status, rollout']);
      expectInert(result);
    });
  });

  test('a password and the header made of it are masked, and hidden when a server repeats them', async () => {
    const header = btoa('admin:marker-password');
    const server = await serve(({ headers }, response) =>
      response.writeHead(400).end(JSON.stringify({ message: `marker-password in ${headers.authorization}` })),
    );
    const inputs = { 'epinio-url': server.url, 'epinio-user': 'admin', 'epinio-password': 'marker-password' };
    const { masks, log, summary, plan, commands } = await runAction(
      { ...inputs, 'github-token': 'marker-job-token', verbose: 'true' },
      { workspace: writeTree(tempDir(), chartFiles('web')), env: { CHARTSYNC_REGISTRY_PASSWORD: 'marker-variable' } },
    ).finally(server.stop);
    expect(masks.sort()).toEqual([header, 'marker-job-token', 'marker-password', 'marker-variable']);
    expect(commands[0].name).toBe('add-mask');
    expect(log).toContain('*** in');
    expect(log + summary + JSON.stringify(plan)).not.toMatch(new RegExp(`marker-|${header}`));
  });
});
