import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { DEPLOYMENT, EXTRA, SERVICE } from '../support/check-charts.js';
import { deployApps, exampleIdentity } from '../support/deployed-apps.js';
import { needs, startEpinioStack, startProxy, tempDir, tools } from '../support/index.js';
import { changeOf } from '../support/repository.js';
import { helms, shareOf } from '../support/size.js';

const ENV = { DATABASE_URL: 'postgres://Zq7xK2:Wv9pT4m@db', SERVICE_NAME: 'application sidecar' };
const CONTENT = 'configuration-content';
const TRACES = new RegExp(
  [
    'Zq7x',
    'Wv9p',
    'application sidecar',
    'SERVICE_NAME',
    '_url',
    CONTENT,
    btoa(ENV.DATABASE_URL).slice(0, 16),
    btoa(CONTENT).slice(0, 16),
  ].join('|'),
  'i',
);
const APPS = [
  { namespace: 'first', name: 'shop', env: ENV, configurations: ['database'], instances: 6 },
  ...['blog', 'docs', 'wiki'].map((name) => ({ namespace: 'first', name })),
  { namespace: 'second', name: 'forum' },
];

const object = (kind, rest) => `apiVersion: v1\nkind: ${kind}\nmetadata: { name: "{{ .Release.Name }}" }\n${rest}`;
const withVariable = (text) => ({
  [DEPLOYMENT]: ['            - name: MODE', `            - ${text}\n            - name: MODE`],
});
const SELECTOR = { [DEPLOYMENT]: ['    matchLabels:\n', '    matchLabels:\n      epinio.io/app-container: main\n'] };
/** Only the API server knows that this address is outside its range. */
const FOREIGN_ADDRESS = { [EXTRA]: object('Service', 'spec: { clusterIP: 192.0.2.1, ports: [{ port: 80 }] }') };
const reasonsOf = (plan) => changeOf(plan, 'good').reasons.join('\n');
const actionOf = (plan) => changeOf(plan, 'good').action;

needs(
  'cluster',
  'registry',
  'helm3',
  'helm4',
)('the levels of evidence', () => {
  let stack;
  let site;
  let proxy;
  let change;
  const users = {};
  const as = (user) => ({ kubeconfig: stack.cluster.kubeconfig(users[user] ?? user, { server: proxy.url }) });

  beforeAll(async () => {
    stack = await startEpinioStack();
    proxy = await startProxy({ upstream: stack.cluster });
    site = await stack.newInstallation({ clusterVia: proxy });
    ({ change } = await deployApps(site, APPS));
    for (const name of ['plan', 'dry-run']) users[name] = await exampleIdentity(site, name);
    // The first release's identities could list Apps, and nothing else outside Epinio's namespace.
    users.released = await exampleIdentity(
      site,
      'apply',
      ({ kind, rules }) => kind === 'ClusterRole' && rules.splice(1),
    );
  });
  beforeEach(() => {
    proxy.intercept = undefined;
    proxy.clear();
  });
  afterAll(() => Promise.all([proxy?.stop(), stack?.stop()]));

  describe('identities', () => {
    test.for([
      ['released', 'samples', 'update'],
      ['plan', 'cluster', 'update'],
      ['dry-run', 'dry-run', 'blocked'],
    ])('%s gets the level %s', async ([user, evidence, action]) => {
      const plan = await (await change(FOREIGN_ADDRESS)).plan(as(user));
      expect([plan.evidence, actionOf(plan), plan.problems]).toEqual([evidence, action, []]);
      expect(proxy.writes()).toEqual([]);
    });

    test('a level that is asked for is used exactly, and is an error without the rights', async () => {
      const repo = await change(FOREIGN_ADDRESS);
      expect(await repo.plan({ evidence: 'cluster' })).toMatchObject({ evidence: 'cluster' });
      expect(proxy.requests.filter(({ path }) => /(first|second)\/secrets|dryRun/.test(path))).toEqual([]);
      const { problems, changes } = await repo.plan({ ...as('plan'), evidence: 'releases' });
      expect(changes).toEqual([]);
      expect(problems).toMatchObject([
        { severity: 'error', message: expect.stringMatching(/lacks in first, second \(list secrets\)/) },
      ]);
    });

    test('with nothing to do, a plan names its level and judges no app, and an apply asks nothing', async () => {
      const repo = await change({}, { version: '1.0.0' });
      expect((await repo.plan()).evidence).toBe('dry-run');
      expect(proxy.requests.filter(({ path }) => /dryRun|openapi|version/.test(path))).toEqual([]);
      // It counts the apps that are behind from their Secrets, and looks at none of their objects.
      expect(proxy.requests.filter(({ path }) => /first\/(?!secrets)/.test(path))).toEqual([]);
      proxy.clear();
      await repo.apply();
      expect(proxy.requests.filter(({ method }) => method !== 'GET')).toEqual([]);
    });

    test("the plan identity can read nothing that holds an app's environment", async () => {
      const headers = { authorization: `Bearer ${users.plan.token}` };
      const kinds = [
        'api/v1 secrets',
        'api/v1 pods',
        'api/v1 configmaps',
        'apis/apps/v1 deployments',
        'apis/apps/v1 replicasets',
      ];
      for (const kind of kinds) {
        const path = `/${kind.replace(' ', '/namespaces/first/')}`;
        for (const end of ['', '/any'])
          expect((await stack.cluster.tryApi('GET', path + end, undefined, headers)).status, path).toBe(403);
      }
    });

    test('the dry-run identity cannot really write, nor remove what confines it', async () => {
      const send = (method, path, body) =>
        stack.cluster.tryApi(method, path, body, { authorization: `Bearer ${users['dry-run'].token}` });
      const { items } = await stack.cluster.api('GET', '/apis/apps/v1/namespaces/first/deployments');
      const deployment = `/apis/apps/v1/namespaces/first/deployments/${items[0].metadata.name}`;
      const pod = { metadata: { name: 'trial' }, spec: { containers: [{ name: 'a', image: 'a' }] } };
      const writes = [
        ['POST', '/api/v1/namespaces/first/pods', pod],
        ['POST', '/apis/rbac.authorization.k8s.io/v1/clusterroles', { metadata: { name: 'trial' } }],
        ['PATCH', '/api/v1/namespaces/first/secrets/database', { stringData: { a: 'b' } }],
        ['PATCH', deployment, { spec: { replicas: 0 } }],
        ['PATCH', `${deployment}/scale`, { spec: { replicas: 0 } }],
        ['PATCH', `${deployment}/status`, { status: { replicas: 9 } }],
      ];
      const { body } = await stack.cluster.tryApi(
        'GET',
        '/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies/chartsync-dry-run',
      );
      expect(body.spec.failurePolicy).toBe('Fail');
      for (const [method, path, content] of writes) {
        expect((await send(method, `${path}?dryRun=All`, content)).status, path).toBeLessThan(300);
        expect((await send(method, path, content)).body.message, path).toContain('may only send dry runs');
      }
      const binding = '/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings/chartsync-dry-run';
      for (const path of [binding, deployment]) expect((await send('DELETE', path)).status).toBe(403);
      expect((await send('PATCH', binding, { spec: { validationActions: ['Warn'] } })).status).toBe(403);
    });

    test('an object that the identity may not ask about is not checked, and does not block', async () => {
      const role = object('Role', 'rules: [{ apiGroups: [""], resources: [nodes], verbs: [delete] }]').replace(
        'v1',
        'rbac.authorization.k8s.io/v1',
      );
      const plan = await (await change({ [EXTRA]: role })).plan(as('dry-run'));
      expect(actionOf(plan)).toBe('update');
      expect(plan.problems).toMatchObject([
        { severity: 'warning', rule: 'not-checked', message: expect.stringContaining('the Role') },
      ]);
    });

    test('rights in one namespace give its apps the deeper level, and the others are named', async () => {
      const bind = (kind, name, namespace) => ({
        apiVersion: 'rbac.authorization.k8s.io/v1',
        kind: namespace ? 'RoleBinding' : 'ClusterRoleBinding',
        metadata: { name: `alice-${name}`, namespace },
        roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind, name },
        subjects: [{ kind: 'User', name: 'alice' }],
      });
      await stack.cluster.apply([
        bind('Role', 'chartsync-plan', site.namespace),
        bind('ClusterRole', 'chartsync-plan'),
        bind('ClusterRole', 'chartsync-dry-run', 'second'),
        bind('ClusterRole', 'chartsync-dry-run-reads', 'second'),
      ]);
      const plan = await (await change(FOREIGN_ADDRESS)).plan(as('alice'));
      expect(plan.evidence).toBe('dry-run');
      expect(reasonsOf(plan)).toMatch(/^breaks the next deploy of second\/forum: /);
      expect(plan.problems).toMatchObject([
        { rule: 'not-checked', message: expect.stringMatching(/first\/wiki: .*level cluster/) },
      ]);
    });
  });

  describe("an app's environment and configurations", () => {
    const EACH = '{{ range .Values.epinio.env }}';
    const copies = `${EACH}  {{ .name }}: {{ quote .value }}\n  x{{ .name | lower }}: {{ b64enc .value }}\n{{ end }}`;
    const READ = '(lookup "v1" "Secret" .Release.Namespace "database")';
    const lookedUp = `{{ with ${READ} }}  a: {{ .data.password }}\n  b: {{ b64dec .data.password }}\n{{ end }}`;
    const onlyReal = (text) => `{{ if eq .Values.epinio.appName "shop" }}${text}{{ end }}`;
    test.for(
      shareOf([
        [
          'a diff',
          {
            [EXTRA]: `${object('ConfigMap', `data:\n  k: v\n${copies}${lookedUp}`)}\n---\n${object('Secret', `stringData:\n  k: v\n${copies}`)}`,
          },
          'update',
        ],
        [
          'a changed variable',
          {
            [DEPLOYMENT]: [
              '- name: {{ .name }}\n              value: {{ quote .value }}',
              '- name: {{ .name }}\n              value: {{ eq $.Values.epinio.appName "shop" | ternary (print .value "!") .value | quote }}',
            ],
          },
          'update',
        ],
        [
          "Helm's error",
          { [EXTRA]: onlyReal(`{{ fail (print (toJson .Values.epinio.env) (b64dec ${READ}.data.password)) }}`) },
          'blocked',
        ],
        [
          "the API server's error",
          { [SERVICE]: ['labels: { ', `labels: { ${onlyReal(`${EACH}{{ .name }}: {{ quote .value }}, {{ end }}`)}`] },
          'blocked',
        ],
        [
          'an error that repeats the object',
          { [DEPLOYMENT]: ['      containers:', `      ${onlyReal('hostNetwork: "yes"')}\n      containers:`] },
          'blocked',
        ],
      ]),
    )('are not in %s, even with --show-values', async ([, edits, action]) => {
      const repo = await change(edits);
      for (const showValues of action === 'update' ? [false, true] : [true]) {
        const plan = await repo.plan({ showValues });
        expect(actionOf(plan), reasonsOf(plan)).toBe(action);
        expect(JSON.stringify(plan)).not.toMatch(TRACES);
      }
    });

    test("decide the verdict from the level releases on, and --show-values still shows the AppChart's values", async () => {
      const edits = withVariable('{ name: DATABASE_URL, valueFrom: { fieldRef: { fieldPath: metadata.name } } }');
      const repo = await change(
        { ...edits, [EXTRA]: object('ConfigMap', 'data: { a: "{{ .Values.chartConfig.token }}" }') },
        { values: { token: 'Jr5nB8' } },
      );
      expect(actionOf(await repo.plan({ evidence: 'cluster' }))).toBe('update');
      for (const evidence of ['releases', 'dry-run']) {
        const plan = await repo.plan({ evidence, showValues: true });
        expect(reasonsOf(plan)).toMatch(/^breaks the next deploy of first\/shop: .*valueFrom/);
        expect(changeOf(plan, 'good').impact.groups[0].diff).toContain('a: Jr5nB8');
      }
    });
  });

  test.for(helms('helm4'))(
    'lookup gets the cluster with %s, and a read that is denied does not block',
    async (name) => {
      const looking = (target) => ({
        [EXTRA]: `{{ if eq .Values.epinio.appName "shop" }}{{ if lookup ${target} }}{{ fail "found" }}{{ end }}{{ end }}`,
      });
      const plan = async (target) => (await change(looking(target))).plan({ ...as('dry-run'), helm: tools[name] });
      expect(reasonsOf(await plan('"v1" "Secret" "first" "database"'))).toMatch(
        /^breaks the next deploy of first\/shop: [^\n]*found.*\nfix the chart.*$/,
      );
      const denied = await plan('"v1" "Endpoints" "first" "database"');
      expect([actionOf(denied), denied.problems.map(({ rule }) => rule)]).toEqual(['update', ['not-checked']]);

      // The rest of the app is still judged.
      const selector = {
        [DEPLOYMENT]: ['    matchLabels:\n', '    matchLabels:\n      epinio.io/app-container: main\n'],
      };
      const broken = await change({ ...looking('"v1" "Endpoints" "first" "database"'), ...selector });
      expect(reasonsOf(await broken.plan({ ...as('dry-run'), helm: tools[name] }))).toContain('first/shop');
    },
  );

  test('a new version alone costs one patch for each object that it relabels, and requests that the server defers are sent again', async () => {
    let refusals = 3;
    const busy = { status: 429, headers: { 'retry-after': '0' }, body: { kind: 'Status', reason: 'TooManyRequests' } };
    proxy.intercept = ({ method }) => (method === 'PATCH' && refusals-- > 0 ? busy : undefined);
    const plan = await (await change()).plan();
    expect([actionOf(plan), plan.problems]).toEqual(['update', []]);
    const patched = proxy.requests
      .filter(({ method, status }) => method === 'PATCH' && status === 200)
      .map(({ path }) => path.split('/').at(-2));
    expect(patched.sort()).toEqual([...APPS.map(() => 'deployments'), ...APPS.map(() => 'services')]);
  });

  test('an object that makes the server drop the connection is not checked, and the others are', async () => {
    proxy.intercept = ({ method, path }) =>
      method === 'POST' && path.includes('/second/services') ? 'reset' : undefined;
    const plan = await (await change(FOREIGN_ADDRESS)).plan();
    expect(reasonsOf(plan)).toMatch(/^breaks the next deploy of first\/blog/);
    expect(reasonsOf(plan)).toMatch(/could not be checked for second\/forum.*closed the connection/);
  });

  test('a fixed name that an app would take from the next new one of its namespace is breaking', async () => {
    const onlyThere =
      '{{ if eq .Release.Namespace "first" }}{{ if not (has .Values.epinio.appName (list "blog" "docs" "wiki")) }}';
    const fixed = `${onlyThere}\napiVersion: v1\nkind: ConfigMap\nmetadata: { name: fixed }\n{{ end }}{{ end }}`;
    const plan = await (await change({ [EXTRA]: fixed })).plan();
    expect(reasonsOf(plan)).toMatch(
      /^breaks the first deploy of a new app: several apps get the ConfigMap.*\nput the app's name in it.*$/,
    );
  });

  describe('a saved plan', () => {
    async function saved(edits, options) {
      const [repo, out] = [await change(edits, { version: options.version }), join(tempDir('plan'), 'plan.json')];
      await repo.plan({ evidence: options.evidence, out });
      return { repo, out, action: actionOf(JSON.parse(readFileSync(out, 'utf8'))) };
    }

    test('is blocked by deeper evidence', async () => {
      const { repo, out, action } = await saved(FOREIGN_ADDRESS, { evidence: 'cluster' });
      const applied = await repo.apply({ plan: out });
      expect([action, actionOf(applied), applied.problems, proxy.writes()]).toEqual(['update', 'blocked', [], []]);
    });

    // From here on the AppChart points at a chart that no app has deployed.
    test('gains no change from it: the rollback of what no app has deployed stays blocked', async () => {
      expect(actionOf(await (await change(SELECTOR)).apply({ allowBreaking: true }))).toBe('update');
      proxy.clear();
      const { repo, out, action } = await saved({}, { evidence: 'samples', version: '1.0.0' });
      expect(actionOf(await repo.plan({ evidence: 'cluster' }))).toBe('update');
      const applied = await repo.apply({ plan: out });
      expect([action, reasonsOf(applied), applied.problems, proxy.writes()]).toEqual([
        'blocked',
        expect.stringContaining('saved plan'),
        [],
        [],
      ]);
    });

    test('applies on deeper evidence, which names the apps that fail with or without it', async () => {
      const { repo, out } = await saved(SELECTOR, { evidence: 'samples', version: '1.2.0' });
      const anyway = {
        rule: 'fails-anyway',
        message: expect.stringMatching(/first\/blog, .*second\/forum fails with or without.*spec.selector/),
      };
      expect((await repo.plan({ evidence: 'cluster' })).problems).toMatchObject([anyway]);
      expect(await repo.apply({ plan: out })).toMatchObject({ changes: [{ outcome: 'done' }], problems: [anyway] });
    });
  });
});
