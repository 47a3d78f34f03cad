import { describe, expect, test } from 'vitest';
import { buildDeploy } from '../../src/epinio/deploy.ts';
import { VALUE_KEYS } from '../../src/epinio/release.ts';
import { openRenderer } from '../../src/helm/render.ts';
import { checkChart } from '../../src/judge/contract/contract.ts';
import { inputFor } from '../../src/judge/render.ts';
import { sampleCapabilities } from '../../src/kube/capabilities.ts';
import { app, assessImpact, EXTRA, edited, GOOD, NEXT_VERSION, side, useHelm } from '../support/check-charts.js';
import { needs } from '../support/index.js';
import { helms, shareOf } from '../support/size.js';

const APPS = [
  app('shop', { settings: { port: '81' } }),
  app('blog', { namespace: 'team-b', routes: ['b.example.org/x', 'c.example.org'] }),
  app('queue', { routes: [], settings: { port: '1000', note: ' a\n---\nb: "é\u2028" ' } }),
];
const SPEC = { values: { mode: 'fast' }, settings: { note: { type: 'string' } } };

const entry = (value, name = 'extra') =>
  `apiVersion: v1\nkind: ConfigMap\nmetadata: { name: ${name} }\ndata: { value: {{ ${value} | toJson | quote }} }\n`;
const dependent = (type, more = '') => ({
  'Chart.yaml': `${GOOD['Chart.yaml']}dependencies: [{ name: sub, version: 1.0.0${more} }]`,
  'charts/sub/Chart.yaml': `apiVersion: v2\nname: sub\nversion: 1.0.0\ntype: ${type}`,
  'charts/sub/values.yaml': 'size: 1\nglobal: { a: b }',
});
const DEFAULTS =
  'epinio: { ingress: ~, routes: [x], more: ~, deep: { a: ~ } }\nuserConfig: { port: 5, other: ~ }\nnone: ~\n';
const SCHEMA = { properties: { userConfig: { properties: { port: { maximum: 100 } } } } };

/** Charts that one Helm process renders for all apps. */
const TOGETHER = {
  'all values': { [EXTRA]: entry('.Values') },
  "defaults under Epinio's keys": { [EXTRA]: entry('.Values'), 'values.yaml': GOOD['values.yaml'] + DEFAULTS },
  'the built-in objects': {
    [EXTRA]: entry('list .Release .Template .Chart .Files .Capabilities.KubeVersion (keys . | sortAlpha)'),
  },
  'a branch on the name': {
    [EXTRA]: `{{ if hasPrefix "s" .Values.epinio.appName }}${entry('.Release.Name')}{{ end }}`,
  },
  'a branch on the routes': {
    [EXTRA]: `{{ if gt (len .Values.epinio.routes) 1 }}${entry('.Values.epinio.routes')}{{ end }}`,
  },
  'a checksum of a template': { [EXTRA]: entry('include (print .Template.BasePath "/service.yaml") . | sha256sum') },
  tpl: { [EXTRA]: entry('tpl "{{ .Release.Name }} {{ .Template.Name }} {{ include `labels` . }}" .') },
  'templates that change the values': {
    [EXTRA]: `{{ $_ := set .Values "seen" (print .Values.seen .Values.epinio.appName) }}${entry('.Values.seen')}`,
    'templates/a.yaml': entry('.Values.seen', 'a'),
    'templates/z/z.yaml': `{{ $_ := set .Values "pullPolicy" .Release.Namespace }}${entry('.Values.seen', 'z')}`,
  },
  'documents, hooks, notes and a block at the end': {
    [EXTRA]: `--- # a\n${entry(1, 'a, annotations: { helm.sh/hook: pre-install }')}---\n# b\n---\n${entry(2)}x: |+\n  {{ .Values.no }}y\n\n`,
    'templates/NOTES.txt': 'a: {{ .Release.Name }}',
  },
  'odd scalars': {
    [EXTRA]: `${entry(1)}x: [yes, 0755, 1e3, 1_000, 12345678901234567890, 2001-01-01, ~, "\\x85<", 1.10, !!str 1]`,
  },
  'a library': {
    ...dependent('library'),
    'charts/sub/templates/_a.tpl': '{{ define "a" }}{{ toJson .Values }}{{ end }}{{ define "name" }}lost{{ end }}',
    [EXTRA]: entry('include "a" .'),
  },
};

/** Charts that need more processes. */
const APART = {
  'a failure for one app': { [EXTRA]: '{{ if not .Values.epinio.routes }}{{ fail "no route" }}{{ end }}' },
  'a failure in the notes': { 'templates/NOTES.txt': '{{ .Values.userConfig.port }}' },
  'bad YAML for one app': { [EXTRA]: '{{ if not .Values.epinio.routes }}a: b: c{{ end }}' },
  'a schema that refuses one app': { 'values.schema.json': JSON.stringify(SCHEMA) },
  'a list for one app': { [EXTRA]: '{{ if not .Values.epinio.routes }}- a{{ end }}' },
  'an annotation that is a map': {
    [EXTRA]: `{{ if .Values.userConfig }}${entry(1, 'a, annotations: { a: { b: c } }')}{{ end }}`,
  },
  'an unknown hook': { [EXTRA]: entry(1, 'a, annotations: { helm.sh/hook: crd-install }') },
  'a subchart': { ...dependent('application'), 'charts/sub/templates/a.yaml': entry('list .Release.Name .Values') },
  'a condition': { ...dependent('library', ', condition: userConfig.on'), [EXTRA]: entry('.Values') },
};

needs('helm3', 'helm4')('many apps in one Helm process', () => {
  describe.each(helms('helm4'))('on %s', (name) => {
    const helm = useHelm(name);

    async function processesFor(edits, batches = true) {
      const one = side(edited(GOOD, edits), SPEC);
      const renderer = {
        helm: { ...helm, batches },
        chart: one.chart,
        capabilities: sampleCapabilities(),
        valueKeys: VALUE_KEYS,
      };
      const releases = APPS.map((each) => inputFor(buildDeploy(each, one).release));
      const alone = await Promise.all(
        releases.map(async (release) => (await openRenderer(renderer)([release])).get(release)),
      );
      helm.runs.length = 0;
      const together = await openRenderer(renderer)(releases);
      expect(releases.map((release) => together.get(release))).toEqual(alone);
      expect(alone.some(({ objects }) => objects)).toBe(true);
      return helm.runs.length;
    }

    test.each(shareOf(Object.keys(TOGETHER)))('%s: one process gives what one for each app gives', async (title) => {
      expect(await processesFor(TOGETHER[title])).toBe(1);
    });

    test('with --no-batch, each app has a process of its own', async () => {
      expect(await processesFor(TOGETHER['all values'], false)).toBe(APPS.length);
    });

    test.each(shareOf(Object.keys(APART)))('%s: the same, in more processes', async (title) => {
      expect(await processesFor(APART[title])).toBeGreaterThan(1);
    });

    test('a check that runs beside the impact changes neither result', async () => {
      const after = side(
        edited(GOOD, NEXT_VERSION, { 'templates/deployment.yaml': ['maxSkew: 1', 'maxSkew: 0'] }),
        SPEC,
      );
      const check = () => checkChart(helm, { name: 'good', spec: after.spec, skippedRules: [] }, after.chart);
      const assess = () => assessImpact(helm, { before: side(GOOD, SPEC), after, apps: APPS, showValues: false });
      const apart = [await check(), await assess()];
      helm.runs.length = 0;
      expect(await Promise.all([check(), assess()])).toEqual(apart);
      expect(helm.runs.map(([command]) => command).sort()).toEqual(['lint', 'template', 'template', 'template']);
    });

    test("20 apps take two processes, and each gets its own chart's verdict", async () => {
      const apps = Array.from({ length: 20 }, (_, index) =>
        app(`app-${index}`, { settings: { port: `${index + 1}` } }),
      );
      const selector = '{{ if hasSuffix "7" .Values.epinio.appName }}epinio.io/app-container: main{{ end }}';
      const after = edited(GOOD, NEXT_VERSION, {
        'templates/deployment.yaml': ['    matchLabels:\n', `    matchLabels:\n      ${selector}\n`],
      });
      helm.runs.length = 0;
      const { groups } = await assessImpact(helm, { before: side(GOOD), after: side(after), apps, showValues: false });
      expect(helm.runs).toHaveLength(2);
      expect(groups).toMatchObject([
        { apps: ['workspace/app-17', 'workspace/app-7'], breaking: [expect.stringContaining('spec.selector')] },
        { apps: { length: 18 }, breaking: [] },
      ]);
    });
  });
});
