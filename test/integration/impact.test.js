import { describe, expect, test } from 'vitest';
import { judgeDeploys } from '../../src/judge/judge.ts';
import { SAMPLES_ONLY } from '../../src/model/evidence.ts';
import {
  app,
  assessImpact,
  DEPLOYMENT,
  EXTRA,
  edited,
  GOOD,
  INGRESS,
  NEXT_VERSION,
  side,
  useHelm,
} from '../support/check-charts.js';
import { needs } from '../support/index.js';
import { helms } from '../support/size.js';

const CONFIG_MAP = 'apiVersion: v1\nkind: ConfigMap\nmetadata: { name: extra }\ndata:\n';
const METRICS = {
  'values.yaml': `${GOOD['values.yaml']}metrics: { port: 9090 }\n`,
  [EXTRA]: `${CONFIG_MAP}  port: "{{ .Values.metrics.port }}"`,
};
const role = (verbs) => `apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: { name: reader }
rules: [{ apiGroups: [""], resources: [secrets], verbs: [${verbs}] }]`;
const BINDING = `apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: admin }
roleRef: { kind: ClusterRole, name: cluster-admin }
subjects: [{ kind: ServiceAccount, name: {{ .Release.Namespace }} }]`;
const CLAIM = 'apiVersion: v1\nkind: PersistentVolumeClaim\nmetadata: { name: data }\nspec: {}';
const RELABELLED = 'version labels change (helm.sh/chart), which replaces the Pods';
const STATEFUL = ['kind: Deployment', 'kind: StatefulSet'];
const WITH_CLAIMS = [...STATEFUL, '  template:', '  volumeClaimTemplates: [{ metadata: { name: data } }]\n  template:'];

needs('helm3', 'helm4')('the effect on apps', () => {
  describe.each(helms('helm3'))('on %s', (name) => {
    const helm = useHelm(name);

    /** `base` edits the good chart for both sides, and `edits` edits that for the new one. */
    function impact(edits, { base = {}, apps = [app('shop')], specs = [], ...rest } = {}) {
      const [before, after] = [side(edited(GOOD, base), specs[0]), side(edited(GOOD, base, edits), specs[1])];
      return assessImpact(helm, { before, after, apps, epinioVersion: 'v1.14.3', showValues: false, ...rest });
    }
    const only = async (...args) => {
      const { groups, notCompared } = await impact(...args);
      expect({ count: groups.length, notCompared }).toEqual({ count: 1, notCompared: undefined });
      return groups[0];
    };

    test('apps that change alike share one diff, whatever their names, routes and settings', async () => {
      const apps = [
        app('shop', { settings: { port: '1' } }),
        app('a-blog-with-a-rather-long.name', { namespace: 'team-b', routes: ['b.example.org/x', 'c.example.org'] }),
        app('app-1', { settings: { port: '8080' } }),
        app('queue', { routes: [] }),
      ];
      const edits = { ...NEXT_VERSION, [INGRESS]: ['- host: {{ quote .domain }}', '- host: www.{{ .domain }}'] };
      const lost = 'a route loses its Ingress, and no other object serves it';
      const host =
        '@@ Ingress (templates/ingress.yaml) @@\n spec:\n   rules:\n-    - host: <domain>\n+    - host: www.<domain>';
      expect((await impact(edits, { apps })).groups).toEqual([
        {
          apps: ['team-b/a-blog-with-a-rather-long.name', 'workspace/app-1', 'workspace/shop'],
          diff: host,
          breaking: [],
          notes: [lost, RELABELLED],
          risks: [lost],
        },
        { apps: ['workspace/queue'], diff: '', breaking: [], notes: [RELABELLED] },
      ]);
    });

    const LABEL = 'helm.sh/chart: "good-{{ .Chart.Version }}"';
    const jobSpec = `{ template: { metadata: { labels: { ${LABEL} } }, spec: { containers: [{ name: a, image: a }] } } }`;
    test.for([
      ['a selector', { [DEPLOYMENT]: ['    matchLabels:\n', `    matchLabels:\n      ${LABEL}\n`] }],
      ["a Job's template", { [EXTRA]: `apiVersion: batch/v1\nkind: Job\nmetadata: { name: a }\nspec: ${jobSpec}` }],
      ['a claim template', { [DEPLOYMENT]: [...WITH_CLAIMS, 'name: data', `name: data, labels: { ${LABEL} }`] }],
    ])('the version label in %s is breaking, and shown there alone', async ([, base]) => {
      const { diff, breaking } = await only(NEXT_VERSION, { base });
      expect(breaking).toEqual([expect.stringContaining('is immutable')]);
      expect(diff.match(/(?<=^\+ +)\S.*/gm)).toEqual(['helm.sh/chart: good-1.1.0']);
    });

    test('where the old chart cannot be had, the new one still has to render', async () => {
      const after = side(edited(GOOD, { [EXTRA]: '{{ if .Values.userConfig }}{{ fail "no" }}{{ end }}' }));
      const apps = [app('blog'), app('shop', { settings: { port: '81' } })];
      expect(
        await assessImpact(helm, {
          before: { gap: { kind: 'limit', fact: 'it is gone' } },
          after,
          apps,
          showValues: false,
        }),
      ).toMatchObject({
        groups: [{ apps: ['workspace/shop'], breaking: ['the chart does not render: no (templates/extra.yaml:1)'] }],
        notCompared: 'for workspace/blog, it is gone',
      });
    });

    test('where the old chart cannot be had, the risks of the new one still show', async () => {
      const [before, after] = [
        { gap: { kind: 'limit', fact: 'it is gone' } },
        side(edited(GOOD, { [EXTRA]: role('get') })),
      ];
      expect(await assessImpact(helm, { before, after, apps: [app('shop')] })).toMatchObject({
        groups: [{ risks: [expect.stringContaining('grants get secrets')] }],
        notCompared: 'it is gone',
      });
    });

    const schema = (rules) => ({ 'values.schema.json': JSON.stringify(rules) });
    const numbers = (...keys) =>
      schema({
        properties: { epinio: { properties: Object.fromEntries(keys.map((key) => [key, { type: 'number' }])) } },
      });
    const subchart = (rules) => ({
      'charts/sub/Chart.yaml': 'apiVersion: v2\nname: sub\nversion: 1.0.0\n',
      'charts/sub/values.yaml': 'size: 1\n',
      'charts/sub/values.schema.json': JSON.stringify(rules),
    });
    const lacksA = schema({ required: ['a'] });
    const REQUIRED = '{{ required "give it a size" .Values.size }}';
    test.for([
      ['one of two wrong types is fixed', numbers('appName', 'stageID'), numbers('stageID'), 0],
      ['a wrong type is added', numbers('stageID'), numbers('appName', 'stageID'), 1],
      ['one of two missing keys is fixed', schema({ required: ['a', 'b'] }), schema({ required: ['b'] }), 0],
      ['a missing key is added', schema({ required: ['b'] }), schema({ required: ['a', 'b'] }), 1],
      ["a subchart's missing key is fixed", { ...lacksA, ...subchart({ required: ['b'] }) }, subchart({}), 0],
      ['a key is now missing in a subchart too', { ...lacksA, ...subchart({}) }, subchart({ required: ['a'] }), 1],
      ['a required moves down', { [EXTRA]: REQUIRED }, { [EXTRA]: `\n\n${REQUIRED}` }, 0],
      ['a required moves to another file', { [EXTRA]: REQUIRED }, { [EXTRA]: null, 'templates/b.yaml': REQUIRED }, 0],
      ['another required fails', { [EXTRA]: REQUIRED }, { [EXTRA]: ['size"', 'name"'] }, 1],
    ])('for an app that fails anyway, %s', async ([, base, edits, count]) => {
      const { groups } = await impact({ ...NEXT_VERSION, ...edits }, { base });
      expect(groups.flatMap(({ breaking }) => breaking)).toHaveLength(count);
    });

    test('an app whose setting the change refuses gets no diff, since that deploy never runs', async () => {
      const specs = [{}, { settings: { port: { type: 'integer', minimum: '1024' } } }];
      const apps = [app('shop', { settings: { port: '80' } })];
      const base = { [DEPLOYMENT]: ['value: plain', 'value: x{{ (.Values.userConfig).port }}'] };
      expect(await only({}, { base, specs, apps })).toMatchObject({
        breaking: [expect.stringContaining('1024')],
        diff: '',
      });
    });

    test('a new object with a fixed name breaks the apps that share a namespace', async () => {
      const apps = [app('blog'), app('shop'), app('wiki', { namespace: 'team-b' })];
      expect((await impact({ [EXTRA]: CONFIG_MAP }, { apps })).groups).toMatchObject([
        {
          apps: ['workspace/blog', 'workspace/shop'],
          breaking: [expect.stringMatching(/^several apps get the ConfigMap/)],
        },
        { apps: ['team-b/wiki'], breaking: [] },
      ]);
      const guarded = `{{ if not (lookup "v1" "ConfigMap" .Release.Namespace "extra") }}\n${CONFIG_MAP}{{ end }}`;
      expect((await only({ [EXTRA]: guarded }, { apps })).breaking).toEqual([]);
    });

    test('a request above its limit breaks just the apps whose settings make it so', async () => {
      const resources = 'resources: { requests: { cpu: 0.1 }, limits: { cpu: {{ .Values.userConfig.port }}m } }';
      const base = { [DEPLOYMENT]: ['ports:', `${resources}\n          ports:`] };
      const apps = [app('blog', { settings: { port: '699' } }), app('shop', { settings: { port: '700' } })];
      expect((await impact({ [DEPLOYMENT]: ['cpu: 0.1', 'cpu: 0.7'] }, { base, apps })).groups).toMatchObject([
        { apps: ['workspace/blog'], breaking: [expect.stringContaining('requests more than its limit')] },
        { apps: ['workspace/shop'], breaking: [] },
      ]);
    });

    test('comments, quoting and the order of keys are no change', async () => {
      const edits = {
        [INGRESS]: [/path: (.*)\n( +)pathType: Prefix/, 'pathType: "Prefix" # c\n            path: {{ .path }}'],
      };
      expect(await only(edits)).toEqual({ apps: ['workspace/shop'], diff: '', breaking: [], notes: [] });
    });

    test('a render that fails breaks just the apps that it fails for', async () => {
      const edits = { [EXTRA]: '\n{{ if (.Values.userConfig).port }}{{ .Values.proxy.port }}{{ end }}' };
      const { groups } = await impact(edits, { apps: [app('blog'), app('shop', { settings: { port: '81' } })] });
      const cause = 'nil pointer evaluating interface {}.port at <.Values.proxy.port> (templates/extra.yaml:2)';
      expect(groups).toMatchObject([
        { apps: ['workspace/shop'], breaking: [`the chart does not render: ${cause}`] },
        { apps: ['workspace/blog'], breaking: [] },
      ]);
    });

    test("what fails already, or what Epinio refuses, is not this change's doing", async () => {
      const base = { [EXTRA]: '{{ if eq .Values.epinio.appName "blog" }}{{ fail "no" }}{{ end }}' };
      const apps = [app('blog'), app('shop'), app('wiki', { settings: { gone: '1' } })];
      expect(await impact(NEXT_VERSION, { base, apps })).toMatchObject({
        groups: [{ apps: ['workspace/shop', 'workspace/wiki'], breaking: [] }],
      });
    });

    test.for([
      ['another kind', {}, { [DEPLOYMENT]: STATEFUL }, /^the controller, Deployment .* becomes a StatefulSet/],
      ['another name', {}, { [DEPLOYMENT]: ['  name: {{', '  name: x{{'] }, /^the controller, .* gets another name/],
      ['no controller', {}, { [DEPLOYMENT]: null }, /^the controller, .* disappears$/],
      ['a removed claim', { [EXTRA]: CLAIM }, { [EXTRA]: null }, /^the PersistentVolumeClaim .* loses its data$/],
      ['a renamed claim', { [EXTRA]: CLAIM }, { [EXTRA]: ['name: data', 'name: db'] }, /loses its data$/],
      [
        'a renamed claim template',
        { [DEPLOYMENT]: WITH_CLAIMS },
        { [DEPLOYMENT]: ['data }', 'db }'] },
        /^a volume claim/,
      ],
      ['an invalid object', {}, { [EXTRA]: `${CONFIG_MAP}  size: 1` }, /data\.size is not a string/],
    ])('%s is breaking', async ([, base, edits, cause]) => {
      expect((await only(edits, { base })).breaking[0]).toMatch(cause);
    });

    test.each([
      'name: migrate, annotations: { helm.sh/hook: pre-upgrade }',
      'name: migrate-{{ .Release.Revision }}',
      'name: migrate-{{ randAlphaNum 5 | lower }}',
    ])('a Job with %s may change', async (metadata) => {
      const spec = '{ template: { spec: { containers: [{ name: job, image: first }] } } }';
      const base = { [EXTRA]: `apiVersion: batch/v1\nkind: Job\nmetadata: { ${metadata} }\nspec: ${spec}` };
      const { diff, breaking } = await only({ [EXTRA]: ['first', 'second'] }, { base });
      expect(diff.match(/^[-+].*/gm).map((line) => line.replace(/ +/, ' '))).toEqual([
        '- image: first',
        '+ image: second',
      ]);
      expect(breaking).toEqual([]);
    });

    test('a library that changes matchLabels is breaking', async () => {
      const library = 'charts/lib/templates/_labels.tpl';
      const base = {
        'Chart.yaml': `${GOOD['Chart.yaml']}dependencies: [{ name: lib, version: ^1.0.0 }]`,
        'charts/lib/Chart.yaml': 'apiVersion: v2\nname: lib\nversion: 1.0.0\ntype: library',
        [library]: '{{ define "lib.selector" }}app.kubernetes.io/component: application{{ end }}',
        [DEPLOYMENT]: [/app.*appName \| quote }}/, '{{ include "lib.selector" . }}'],
      };
      const edits = {
        'charts/lib/Chart.yaml': ['1.0.0', '1.1.0'],
        [library]: ['component: application', 'managed-by: epinio'],
      };
      expect((await only(edits, { base })).breaking).toEqual([
        'spec.selector of the Deployment (templates/deployment.yaml) changes, but is immutable',
      ]);
    });

    test('new RBAC is pointed out, and rights that were there are not', async () => {
      const edits = { [EXTRA]: `${role('get, list')}\n---\n${BINDING}` };
      expect(await only(edits, { base: { [EXTRA]: role('get') } })).toMatchObject({
        breaking: [],
        notes: [
          'new RBAC: the ClusterRoleBinding (templates/extra.yaml) grants ClusterRole cluster-admin to ServiceAccount workspace',
          'new RBAC: the Role (templates/extra.yaml) grants list secrets',
        ],
      });
    });

    test('random and time-dependent output is no change, and hides none beside it', async () => {
      const calls = [
        'randAlphaNum 1',
        'randInt 0 2',
        'uuidv4',
        'now | unixEpoch',
        'now | date "2006"',
        '(genCA "x" 1).Cert',
      ];
      const entries = [...calls, 'keys .Values.epinio | join ","', 'tpl .Values.stamp .'].map(
        (call, index) => `  k${index}: {{ ${call} | quote }}\n`,
      );
      const base = {
        'values.yaml': `${GOOD['values.yaml']}stamp: '{{ now }}'`,
        [EXTRA]: `${CONFIG_MAP}${entries.join('')}  file: |\n    salt={{ randNumeric 1 }}\n    level=info\n`,
      };
      const apps = Array.from({ length: 12 }, (_, index) => app(`app-${index}`));
      expect((await only({ [EXTRA]: ['info', 'debug'] }, { base, apps })).diff).toBe(
        '@@ ConfigMap (templates/extra.yaml) @@\n data:\n   file: |\n-    level=info\n+    level=debug',
      );
    });

    describe('a template that reads a value which only the new values.yaml has', () => {
      const fails = expect.stringMatching(/^the chart does not render with the old release's values.*metrics\.port/);
      const tarball = { helmRepo: '', helmChart: 'https://charts.example.com/good.tgz' };
      test.for([
        ['Epinio 1.14.1', NEXT_VERSION, { epinioVersion: 'v1.14.1' }, [fails], []],
        ['Epinio 1.14.2, under a new version', NEXT_VERSION, { epinioVersion: 'v1.14.2' }, [], []],
        ['Epinio 1.14.3, under the same version', {}, {}, [fails], []],
        ['Epinio 1.14.3, under a new version', NEXT_VERSION, {}, [], []],
        ['Epinio 1.14.3, with other values', {}, { specs: [{}, { values: { a: 'b' } }] }, [], []],
        ['an unknown Epinio and a registry', NEXT_VERSION, { epinioVersion: undefined }, [], []],
      ])('%s', async ([, version, options, breaking, notes]) => {
        expect(await only({ ...METRICS, ...version }, options)).toMatchObject({
          breaking,
          notes: [...notes, ...(version === NEXT_VERSION && breaking.length === 0 ? [RELABELLED] : [])],
        });
      });

      test('an unknown Epinio and a tarball leave it unchecked', async () => {
        const [before, next] = [side(GOOD, tarball), side(edited(GOOD, METRICS, NEXT_VERSION), tarball)];
        const question = { apps: [app('shop')], next, current: { ...before, chart: { value: before.chart } } };
        const [{ findings }] = await judgeDeploys({ helm, evidence: SAMPLES_ONLY }, question);
        expect(findings.filter(({ kind }) => kind !== 'note')).toMatchObject([
          { kind: 'failure', code: 'epinio-version-unknown', fact: expect.stringContaining('metrics.port') },
        ]);
      });
    });

    test('where values are reused, a new default or a removed value changes nothing, and the plan says so', async () => {
      const base = { [DEPLOYMENT]: ['value: plain', 'value: x{{ (.Values.chartConfig).mode }}'] };
      const options = { base, epinioVersion: 'v1.14.1', specs: [{ values: { mode: 'fast' } }] };
      expect(await only({ 'values.yaml': ['IfNotPresent', 'Always'] }, options)).toMatchObject({
        diff: '',
        notes: [expect.stringContaining('new defaults and removed values do not reach')],
      });
    });
  });
});
