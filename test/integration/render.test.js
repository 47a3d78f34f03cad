import { availableParallelism } from 'node:os';
import { describe, expect, test } from 'vitest';
import { plainApp, VALUE_KEYS } from '../../src/epinio/release.ts';
import { lint } from '../../src/helm/failure.ts';
import { stableRenderer } from '../../src/helm/render.ts';
import { inputFor } from '../../src/judge/render.ts';
import { sampleCapabilities } from '../../src/kube/capabilities.ts';
import { chartOf, EXTRA, GOOD, useHelm } from '../support/check-charts.js';
import { ENDLESS_TEMPLATE } from '../support/faults/helm.js';
import { needs } from '../support/index.js';

const CHART = { 'Chart.yaml': GOOD['Chart.yaml'] };
const entry = (value) =>
  `apiVersion: v1\nkind: ConfigMap\nmetadata: { name: {{ .Release.Name }} }\ndata: { value: {{ ${value} | toJson | quote }} }\n`;

function releaseOf(name, userConfig = {}) {
  return inputFor({ namespace: 'workspace', isUpgrade: true, epinio: plainApp(name), chartConfig: {}, userConfig });
}

const many = (count, settingsOf = (index) => (index % 2 ? { port: 8000 + index } : {})) =>
  Array.from({ length: count }, (_, index) => releaseOf(`app-${index}`, settingsOf(index)));

function rendererOf(helm, files, more) {
  helm.runs.length = 0;
  return stableRenderer({
    helm,
    chart: chartOf({ ...CHART, ...files }),
    capabilities: sampleCapabilities(),
    valueKeys: VALUE_KEYS,
    ...more,
  });
}

/** The value of an `entry`, or the cause of the failure. */
async function outcomeOf(helm, files, more) {
  const [{ objects, failure }] = (await rendererOf(helm, files, more)([releaseOf('shop')])).values();
  return failure ? failure.cause : JSON.parse(objects[0].body.data.value);
}

needs('helm3', 'helm4')("rendering as Epinio's Helm would", () => {
  describe.each(['helm3', 'helm4'])('on %s', (name) => {
    const helm = useHelm(name);

    test('a function of Helm 4 is not defined, but a field of that name is', async () => {
      expect(await outcomeOf(helm, { [EXTRA]: entry('mustToYaml .Values') })).toBe(
        `function "mustToYaml" not defined in Epinio's Helm, only in Helm 4`,
      );
      expect(await outcomeOf(helm, { [EXTRA]: entry('list .Values.durationDays "mustToYaml"') })).toEqual([
        null,
        'mustToYaml',
      ]);
    });

    test('null defaults stay, and large numbers are floats', async () => {
      const files = { 'values.yaml': 'a: ~\nb: { c: ~, d: 2000000 }\nepinio: { e: ~, appName: ~ }' };
      const value = 'list (omit .Values "epinio") (pick .Values.epinio "e" "appName") (print .Values.b.d)';
      expect(await outcomeOf(helm, { ...files, [EXTRA]: entry(value) })).toEqual([
        { a: null, b: { c: null, d: 2000000 } },
        { e: null, appName: 'shop' },
        '2e+06',
      ]);
    });

    test("capabilities are the cluster's and Epinio's, and no more", async () => {
      const capabilities = { kubeVersion: 'v1.33.5-eks-1', apiVersions: ['policy/v1', 'a.io/v1/B'] };
      const has = (api) => `(.Capabilities.APIVersions.Has "${api}")`;
      const versions = '$.Capabilities.KubeVersion.Version .Capabilities.HelmVersion.Version';
      const value = `list ${has('policy/v1')} ${has('policy/v1beta1')} ("a.io/v1/B" | $.Capabilities.APIVersions.Has) ${versions}`;
      expect(await outcomeOf(helm, { [EXTRA]: entry(value) }, { capabilities })).toEqual([
        true,
        false,
        true,
        'v1.33.5-eks-1',
        'v3.19',
      ]);
      expect(await outcomeOf(helm, { [EXTRA]: `{{ with .Values }}{{ ${has('v1')} }}{{ end }}` })).toContain(
        'nil pointer',
      );
      const limited = { 'Chart.yaml': `${CHART['Chart.yaml']}kubeVersion: ">=1.25.0"` };
      expect(await outcomeOf(helm, limited, { capabilities })).toContain('requires kubeVersion');
    });

    test('the minor version is the one that the server says', async () => {
      const capabilities = { kubeVersion: 'v1.34.1-eks-1', kubeMinor: '34+', apiVersions: [] };
      const value = 'list .Capabilities.KubeVersion.Minor (int $.Capabilities.KubeVersion.Minor)';
      expect(await outcomeOf(helm, { [EXTRA]: entry(value) }, { capabilities })).toEqual(['34+', 0]);
    });

    test('the linter refuses .Release.Time, and leaves crds/ alone', async () => {
      const errors = (files) =>
        lint(helm, chartOf({ ...CHART, [EXTRA]: entry(1), ...files }), releaseOf('shop').values);
      expect(await errors({ [EXTRA]: entry('.Release.Time') })).toMatchObject([{ source: EXTRA }]);
      expect(await errors({ 'crds/a.yaml': 'kind: Other' })).toEqual([]);
    });
  });
});

needs('helm3')('rendering', () => {
  const helm = useHelm('helm3');
  const SECRET = '{{ $found := lookup "v1" "Secret" "a" "b" }}';

  test.for([
    ['required', `${SECRET}{{ $data := $found.data | default dict }}${entry('required "no key" $data.key | b64dec')}`],
    ['fail', `${SECRET}{{ if not $found }}{{ printf "no %s" "secret" | fail }}{{ end }}${entry('"kkckkc"')}`],
    [
      'a helper',
      `{{ define "key" }}${SECRET}{{ dig "data" "key" "" $found }}{{ end }}${entry('include "key" . | required (print "no") | b64dec')}`,
    ],
  ])('%s on a lookup is passed over, unless there is a cluster', async ([, template]) => {
    expect(await outcomeOf(helm, { [EXTRA]: template })).toBe('kkckkc');
    expect(await outcomeOf(helm, { [EXTRA]: template }, { seesCluster: true })).toMatch(/^no/);
  });

  const PASSWORDS = {
    'templates/_secrets.tpl': `{{ define "password" }}{{ $data := (lookup "v1" "Secret" "a" "b").data }}{{ $password := "" }}
{{- if $data }}{{ $password = $data.password }}{{ end }}
{{- if not $password }}{{ include "refuse" (dict "why" "no password" "context" .) }}{{ $password = "new" }}{{ end }}
{{- $password }}{{ end }}`,
    'templates/_errors.tpl':
      '{{ define "refuse" }}{{ if .context.Release.IsUpgrade }}{{ fail .why }}{{ end }}{{ end }}',
  };

  test('a fail in one helper is passed over where a lookup in another leads to it, and nowhere else', async () => {
    const password = entry('include "password" .');
    expect(await outcomeOf(helm, { ...PASSWORDS, [EXTRA]: password })).toBe('new');
    expect(await outcomeOf(helm, { ...PASSWORDS, [EXTRA]: password }, { seesCluster: true })).toBe('no password');
    const sized = `${password}{{ include "refuse" (dict "why" "no size" "context" .) }}`;
    expect(await outcomeOf(helm, { ...PASSWORDS, [EXTRA]: sized })).toBe('no size');
  });

  test('a refusal beside a lookup stands', async () => {
    const template = `${SECRET}{{ if not $found }}{{ fail "no secret" }}{{ end }}${entry('required "no size" .Values.size')}`;
    expect(await outcomeOf(helm, { [EXTRA]: template })).toBe('no size');
  });

  test.for([
    ['a syntax error', { [EXTRA]: '{{ if }}' }],
    ['a nil pointer', { [EXTRA]: '{{ .Values.no.more }}' }],
    ['a refusal that names the app', { [EXTRA]: '{{ fail .Values.epinio.appName }}' }],
    ['bad YAML', { [EXTRA]: 'a: b: c' }],
    ['a schema', { 'values.schema.json': '{"required": ["size"]}', [EXTRA]: entry(1) }],
    [
      'a failure in a chart with a subchart',
      { 'charts/sub/Chart.yaml': 'apiVersion: v2\nname: sub\nversion: 1.0.0', [EXTRA]: '{{ fail "no" }}' },
    ],
  ])('%s costs no more processes than allowed, and no app gets the failure of another', async ([title, files]) => {
    const results = [...(await rendererOf(helm, files)(many(300), { failures: 5 }))];
    // A template that does not parse fails whatever the values.
    expect(results.filter(([, { failure }]) => failure)).toHaveLength(title === 'a syntax error' ? 300 : 5);
    expect(helm.runs.length).toBeLessThanOrEqual(5 + 1 + Math.min(availableParallelism(), 8));
    const quoting = results.filter(([, { failure }]) => /^app-/.test(failure.cause));
    expect(quoting.map(([, { failure }]) => failure.cause)).toEqual(
      quoting.map(([{ values }]) => values.epinio.appName),
    );
  });

  test.for([
    ['a setting', '(.Values.userConfig).tier', { tier: 'x' }],
    ['a value', 'eq (.Values.userConfig).size "big"', { size: 'big' }],
    ['a number', 'gt .Values.userConfig.port 95.0', { port: 96 }],
    ['a name', 'hasSuffix "-9" .Values.epinio.appName', {}],
  ])('the one app that %s saves is found', async ([, condition, settings]) => {
    const apps = many(10, (index) => ({ size: 'small', port: 80 + index, ...(index === 9 && settings) }));
    const results = await rendererOf(helm, { [EXTRA]: `{{ if not (${condition}) }}{{ fail "no" }}{{ end }}` })(apps);
    expect(apps.filter((app) => results.get(app).objects)).toEqual([apps[9]]);
  });

  test('apps share a large ConfigMap, and come in smaller batches', async () => {
    const files = { 'large.txt': 'x'.repeat(280_000), [EXTRA]: entry('.Files.Get "large.txt"') };
    const results = [...(await rendererOf(helm, files)(many(20))).values()];
    expect(new Set(results.map(({ objects }) => objects[0].name)).size).toBe(20);
    expect(new Set(results.map(({ objects }) => objects[0].body.data)).size).toBe(1);
    expect(helm.runs).toHaveLength(2);
  });
});

needs('helm3')('a chart that never finishes', () => {
  const helm = useHelm('helm3', 2000);

  test('has one whole time limit, for any number of apps', async () => {
    const render = rendererOf(helm, { [EXTRA]: ENDLESS_TEMPLATE });
    const results = [...(await render(many(50))).values(), ...(await render(many(50))).values()];
    expect(results.filter(({ failure }) => failure.kind === 'cut-off')).toHaveLength(100);
    expect(helm.runs.length).toBeLessThanOrEqual(1 + Math.min(availableParallelism(), 8));
  });
});
