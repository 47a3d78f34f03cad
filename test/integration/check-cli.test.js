import { describe, expect, test } from 'vitest';
import { DEPLOYMENT, edited, GOOD, NEXT_VERSION } from '../support/check-charts.js';
import { chartsync, needs, tempDir, tools, writeTree } from '../support/index.js';
import { specText } from '../support/repository.js';
import { helms } from '../support/size.js';

const ERROR = { [DEPLOYMENT]: ['container: main', 'container: app'] };
const WARNING = { [DEPLOYMENT]: ['managed-by: epinio', 'managed-by: Helm'] };
const NO_HELM = 'charts were not rendered, since there is no helm on PATH';

function chartFiles(name, edits = {}, annotations = {}) {
  const spec = specText(name, { settings: { port: { type: 'integer' } } }, { annotations });
  const files = Object.entries({ ...edited(GOOD, edits), 'appchart.yaml': spec });
  return Object.fromEntries(files.map(([path, text]) => [`charts/${name}/${path}`, text]));
}

const repository = (...charts) => writeTree(tempDir('repo'), Object.assign({}, ...charts));

async function json(args, cwd, helm) {
  const { status, stdout } = await chartsync([...args, '--format', 'json'], { cwd, helm });
  const plan = JSON.parse(stdout);
  return { status, ...plan, actions: Object.fromEntries(plan.changes.map(({ name, action }) => [name, action])) };
}

describe('with no Helm', () => {
  const cwd = repository(chartFiles('web', ERROR));

  test('check does the rest and says so, which is an error with --strict', async () => {
    const plain = await chartsync(['check'], { cwd });
    expect(plain.status).toBe(0);
    expect(plain.stdout.split('\n').filter((line) => line.includes(NO_HELM))).toHaveLength(1);
    expect(await json(['check', '--strict'], cwd)).toMatchObject({
      status: 1,
      problems: [{ severity: 'error', message: expect.stringContaining(NO_HELM) }],
    });
  });

  test('plan says so, and goes on', async () => {
    expect(await json(['plan', '--target-dir', tempDir()], cwd)).toMatchObject({
      status: 0,
      actions: { web: 'create' },
      notes: expect.arrayContaining([expect.stringContaining(NO_HELM)]),
    });
  });

  test('a --helm that is no Helm is an error', async () => {
    for (const [path, message] of [
      ['missing/helm', 'is not a program'],
      [process.execPath, 'is not Helm 3 or 4'],
    ]) {
      const { status, problems } = await json(['check', '--helm', path], cwd);
      expect({ status, problems }).toMatchObject({
        status: 1,
        problems: [{ message: expect.stringContaining(message) }],
      });
    }
  });
});

needs('helm3', 'helm4')('checks on the command line', () => {
  describe.each(helms('helm4'))('on %s', (name) => {
    test('an error fails check at its line, and a warning only with --strict', async () => {
      const broken = await chartsync(['check', '--helm', tools[name]], { cwd: repository(chartFiles('web', ERROR)) });
      expect(broken.status).toBe(1);
      expect(broken.stdout).toMatch(/^charts\/web\/templates\/deployment.yaml:18: error: .*\[app-container, web\]$/m);
      const cwd = repository(chartFiles('web', WARNING));
      expect(await json(['check'], cwd, tools[name])).toMatchObject({ status: 0, problems: [{ severity: 'warning' }] });
      expect(await json(['check', '--strict'], cwd, tools[name])).toMatchObject({ status: 1 });
    });

    test('skip-rules switches a rule off for one chart', async () => {
      const cwd = repository(
        chartFiles('excused', ERROR, { 'chartsync/skip-rules': 'route, app-container' }),
        chartFiles('web', ERROR),
      );
      expect((await json(['check'], cwd, tools[name])).problems).toMatchObject([
        { rule: 'app-container', chart: 'web' },
      ]);
    });

    test('plan blocks the chart that has an error, and --no-render lifts that', async () => {
      const cwd = repository(chartFiles('bad', ERROR), chartFiles('web', WARNING));
      const args = ['plan', '--target-dir', tempDir()];
      expect(await json(args, cwd, tools[name])).toMatchObject({
        status: 1,
        actions: { bad: 'blocked', web: 'create' },
      });
      expect(await json([...args, '--no-render'], cwd, tools[name])).toMatchObject({
        status: 0,
        actions: { bad: 'create', web: 'create' },
      });
    });

    test('a widened ClusterRole is a risk, with apps and without', async () => {
      const role = (verb) => ({
        'charts/web/templates/role.yaml': `apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: { name: {{ .Release.Namespace }}-{{ .Release.Name }} }
rules: [{ apiGroups: [""], resources: [secrets], verbs: ["${verb}"] }]
`,
      });
      const [cwd, target] = [repository(chartFiles('web'), role('get')), tempDir()];
      const args = ['--target-dir', target, '--in-use', 'update'];
      await json(['apply', '--yes', ...args], cwd);
      writeTree(cwd, { ...chartFiles('web', NEXT_VERSION), ...role('*') });
      const widened = expect.stringMatching(/new RBAC: the ClusterRole .* grants \* secrets$/);
      expect((await json(['plan', ...args], cwd, tools[name])).problems).toMatchObject([
        { rule: 'risk', message: widened },
      ]);

      const shop = { kind: 'App', metadata: { namespace: 'workspace', name: 'shop' }, spec: { chartname: 'web' } };
      writeTree(target, { 'apps/shop.yaml': JSON.stringify({ apiVersion: 'application.epinio.io/v1', ...shop }) });
      const { changes } = await json(['plan', ...args], cwd, tools[name]);
      expect(changes[0].impact.groups).toMatchObject([{ risks: [widened] }]);
    });

    test('plan blocks a change that breaks an app, and --allow-breaking lifts that', async () => {
      const [cwd, target] = [repository(chartFiles('web')), tempDir()];
      const args = ['--target-dir', target, '--in-use', 'update'];
      expect(await json(['apply', '--yes', ...args], cwd)).toMatchObject({ status: 0 });
      const shop = { kind: 'App', metadata: { namespace: 'workspace', name: 'shop' }, spec: { chartname: 'web' } };
      writeTree(target, { 'apps/shop.yaml': JSON.stringify({ apiVersion: 'application.epinio.io/v1', ...shop }) });
      const selector = [/app.*appName \| quote }}/, 'epinio.io/app-container: main'];
      writeTree(cwd, chartFiles('web', { ...NEXT_VERSION, [DEPLOYMENT]: selector }));

      const { status, stdout } = await chartsync(['plan', ...args], { cwd, helm: tools[name] });
      expect(status).toBe(1);
      expect(stdout).toMatch(/breaks the next deploy of workspace\/shop: spec.selector of the Deployment/);
      expect(stdout).toMatch(/- +app.kubernetes.io\/name: shop\n +\+ +epinio.io\/app-container: main/);
      expect(stdout).toContain('Nothing rolls until each app next deploys.');
      expect(await json(['plan', ...args, '--allow-breaking'], cwd, tools[name])).toMatchObject({
        status: 0,
        actions: { web: 'update' },
      });
    });
  });
});
