import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { bundleDir, chartsync, cleanEnv, gitRepo, onlyIf, onPath, ROOT } from '../../support/index.js';
import { smallChart, specText } from '../../support/repository.js';

const webSpec = (spec) => ({ 'charts/web/appchart.yaml': specText('web', spec) });

async function scene(files = smallChart('web')) {
  const repo = await gitRepo({ ...files, '.gitignore': 'out\n' });
  const cli = (args, env) => chartsync([...args, '--target-dir', 'out', '--no-render'], { cwd: repo.dir, env });
  return { repo, cli };
}

test('the plan reads as fields, files and a tally', async () => {
  const note = smallChart('web')['charts/web/templates/note.yaml'];
  const { repo, cli } = await scene({
    ...smallChart('web'),
    ...webSpec({ description: 'Old', values: { token: 'one' } }),
    ...smallChart('old'),
    ...smallChart('same'),
  });
  await cli(['apply']);
  await repo.commit({
    ...smallChart('web', '1.1.0', { 'templates/note.yaml': note.replace('first', 'second') }),
    ...webSpec({ description: 'New', values: { token: 'two' } }),
    'charts/old': null,
  });
  expect(await cli(['plan', '--prune'])).toMatchObject({
    status: 0,
    stdout: `Target: directory out
Owner:  git.example.com/acme/charts

~ update web (charts/web/appchart.yaml)
    chart 1.0.0 -> 1.1.0
    description, values changed
    ~ description: Old -> New
    ~ helmChart: epinio_appchart_web:1.0.0 -> epinio_appchart_web:1.1.0
    ~ values.token: (hidden, changed)
    ~ file Chart.yaml
        @@ -1,4 +1,4 @@
         apiVersion: v2
         name: web
        -version: 1.0.0
        +version: 1.1.0
         description: About web
    ~ file templates/note.yaml
        @@ -3,4 +3,4 @@
         metadata:
           name: note
         data:
        -  text: first
        +  text: second

- delete old (charts/old)
    gone from the repository
    its tags are removed from the registry

Note: charts were not rendered or checked, since --no-render is on

Plan: 1 to update, 1 to delete, 1 unchanged.
`,
  });
});

test('exit status: 2 for pending changes only when asked, 1 for a blocked one, 0 when done', async () => {
  const { repo, cli } = await scene();
  const status = async (...args) => (await cli(args)).status;
  expect([await status('plan'), await status('apply', '--dry-run', '--detailed-exitcode')]).toEqual([0, 2]);
  expect(existsSync(join(repo.dir, 'out'))).toBe(false);
  expect([await status('apply', '--detailed-exitcode'), await status('plan', '--detailed-exitcode')]).toEqual([0, 0]);
  repo.write({ 'charts/web/new.txt': '' });
  expect(await status('plan', '--detailed-exitcode')).toBe(1);
});

test('JSON has the promised fields, also after an error', async () => {
  const { repo, cli } = await scene();
  expect(JSON.parse((await cli(['apply', '--format', 'json'])).stdout)).toMatchObject({
    formatVersion: 1,
    changes: [
      { name: 'web', action: 'create', push: true, reasons: [expect.any(String)], usedBy: [], outcome: 'done' },
    ],
    problems: [],
  });
  repo.write(webSpec({ settings: { debug: { type: 'boolean' } } }));
  const { status, stdout } = await cli(['plan'], { CHARTSYNC_FORMAT: 'json' });
  expect([status, JSON.parse(stdout)]).toMatchObject([
    1,
    { changes: [], problems: [{ severity: 'error', rule: 'setting-type', file: 'charts/web/appchart.yaml', line: 8 }] },
  ]);
});

test('a flag wins over the environment, and that over chartsync.yaml', async () => {
  const { cli } = await scene({ ...smallChart('web'), 'chartsync.yaml': 'owner: file\n' });
  const owner = async (args, env) => JSON.parse((await cli(['plan', '--format', 'json', ...args], env)).stdout).owner;
  const env = { CHARTSYNC_OWNER: 'environment' };
  expect(await Promise.all([owner([]), owner([], env), owner(['--owner', 'flag'], env)])).toEqual([
    'file',
    'environment',
    'flag',
  ]);
});

test("text from the repository cannot drive the terminal or pass for the plan's own", async () => {
  const { cli } = await scene({
    ...smallChart('web'),
    ...webSpec({ description: '\x1b[2Ja\n::error::b\n- delete c\r##[error]d' }),
  });
  const { stdout } = await cli(['plan']);
  expect(stdout).toContain('\\x1b[2Ja');
  expect(stdout).not.toMatch(/[^\P{Cc}\n]|^\s*::|^- delete|##\[/mu);
});

test.each([
  [['plan', '--target-dir', ''], '--target-dir is empty'],
  [['plan', '--max-deletes', 'many'], '"many" is not a whole number'],
  [['plan', '--prun'], 'Did you mean --prune?'],
  [['plan', '--target-dir', 'out', '--base', 'main'], 'each choose a target'],
  [['apply', '--target-dir', 'charts'], 'is not a directory target'],
  [['plan', 'charts/web/Chart.yaml'], 'is a file'],
  [['package', 'charts'], 'there is no Chart.yaml in charts'],
  [['plan'], 'kubeconfig'],
  [['watch', '.', '--target-dir', 'out', '--interval', '0'], '--interval 0 would never pause'],
])('%j is refused with the cause and no stack', async (args, cause) => {
  const repo = await gitRepo(smallChart('web'));
  const { status, stdout, stderr } = await chartsync(args, { cwd: repo.dir });
  expect([status, stdout + stderr]).toEqual([1, expect.stringContaining(cause)]);
  expect(stdout + stderr).not.toMatch(/^\s+at /m);
});

test('a failure of the run is its fact, its way out and the tally', async () => {
  const { cli } = await scene();
  expect((await cli(['plan', '--base', 'main'])).stdout).toBe(
    'error: --base and --target-dir each choose a target\n  | keep one\n\nNo plan, and nothing was written: 1 error.\n',
  );
});

test('--help has examples, and --version is that of the package', async () => {
  expect((await chartsync(['plan', '--help'])).stdout).toContain('Examples:\n  chartsync plan');
  expect((await chartsync(['render', '--help'])).stdout).toMatch(/Default:\s+"\."/);
  const { version } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
  expect((await chartsync(['--version'])).stdout).toBe(`${version}\n`);
});

/** util-linux's `script` gives the program a real terminal. Its command line holds only paths of our own. */
async function onTerminal(repo, command, { input, env } = {}) {
  const line = `"$NODE" "$CLI" ${command} --target-dir out --no-render`;
  const paths = { NODE: process.execPath, CLI: join(await bundleDir(), 'cli.js'), TERM: 'xterm' };
  const options = { cwd: repo.dir, input, env: cleanEnv({ ...paths, ...env }), encoding: 'utf8', timeout: 120_000 };
  return spawnSync('script', ['--quiet', '--return', '--command', line, '/dev/null'], options);
}

const hasScript = process.platform === 'linux' && onPath('script').length > 0;

onlyIf(hasScript, 'needs the script program of Linux')('with a terminal', () => {
  test('on a terminal the plan is in colour, unless NO_COLOR is set', async () => {
    const { repo } = await scene();
    expect((await onTerminal(repo, 'plan')).stdout).toContain('\x1b[32m+ create web');
    expect((await onTerminal(repo, 'plan', { env: { NO_COLOR: '1' } })).stdout).toMatch(/^\+ create web/m);
  });

  test.each([
    ['apply', 'n\n', 1],
    ['apply', 'y\n', 0],
    ['apply --yes', '', 0],
  ])('on a terminal, %s with the answer %j ends with %i', async (command, input, expected) => {
    const { repo } = await scene();
    const { status, stdout } = await onTerminal(repo, command, { input });
    expect([status, stdout.includes('Apply this plan?')]).toEqual([expected, input !== '']);
    expect(existsSync(join(repo.dir, 'out/appcharts/web.yaml'))).toBe(expected === 0);
  });

  test('Ctrl-D is a no, and what follows starts a line and repeats no warning', async () => {
    const { repo } = await scene({ ...smallChart('web'), 'charts/web/.helmignore': './a\n' });
    const { status, stdout } = await onTerminal(repo, 'apply', { input: '\x04', env: { NO_COLOR: '1' } });
    const [before, after] = stdout.split('[y/N]');
    expect([status, before.includes('warning: '), after.includes('warning: ')]).toEqual([1, true, false]);
    expect(after).toMatch(/^\+ create web .*: skipped/m);
  });
});

test("a command's help starts with its common options, and describes no other command's", async () => {
  const helpOf = async (command) => (await chartsync([command, '--help'])).stdout.replace(/\s+/g, ' ');
  const [promote, rollout, init] = await Promise.all(['promote', 'rollout', 'init'].map(helpOf));
  expect(promote).toMatch(/takes\. Common options: --to <NAME> The pinned environment to promote to\. --from /);
  expect(promote).not.toMatch(/rollout|watch|\binit\b/);
  expect(rollout + init).not.toMatch(/promote|the Action/);
  const [plan, status] = await Promise.all(['plan', 'status'].map(helpOf));
  expect(plan).not.toMatch(/\b(import|init)\b|In check/);
  expect(status).toMatch(/Exit status: .* 2 apps behind/);
});

test('check takes --offline', async () => {
  const { dir: cwd } = await gitRepo(smallChart('web'));
  expect(await chartsync(['check', '--offline', '--no-render'], { cwd })).toMatchObject({ status: 0 });
});
