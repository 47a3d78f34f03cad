import { describe, expect, test } from 'vitest';
import { app, assessImpact, EXTRA, GOOD, side, useHelm } from '../support/check-charts.js';
import { needs } from '../support/index.js';
import { helms } from '../support/size.js';

const [OLD, NEW, OWN] = ['old-Zq7xK2', 'new-"Wv9p" T4m', 'own-Jr5nB8'];
const SPECS = [OLD, NEW].map((token) => ({ values: { token }, settings: { key: { type: 'string' } } }));
const USES = ['$v', 'print "db://u:" $v "@host"', 'b64enc $v', 'print "u:" $v | b64enc', 'upper $v', 'sha256sum $v'];
const MORE_USES = [
  'toJson (list $v)',
  'replace "-" "_" $v',
  'substr 4 9 $v',
  'print "a=1\\nb=" $v "\\n"',
  'urlquery $v',
];
const configMap = (value) => `{{ $v := ${value} }}
apiVersion: v1
kind: ConfigMap
metadata: { name: extra }
data:
${[...USES, ...MORE_USES].map((use, index) => `  k${index}: {{ ${use} | quote }}`).join('\n')}
  {{ quote $v }}: as a key
`;
const secret = (text) => `apiVersion: v1
kind: Secret
metadata: { name: extra }
data: { first: {{ b64enc "${text}" }} }
stringData: { second: "${text}\\nplain" }`;

const base64 = (text) => Buffer.from(text).toString('base64');
const TRACES = /Zq7x|Wv9p|T4m|Jr5n|[0-9a-f]{64}/i;

function expectNoValue(result) {
  const text = JSON.stringify(result);
  expect(text).not.toMatch(TRACES);
  for (const value of [OLD, NEW, OWN].flatMap((each) => [each, `u:${each}`])) {
    expect(text).not.toContain(base64(value).slice(0, 8));
  }
}

needs('helm3', 'helm4')('values in the effect on apps', () => {
  describe.each(helms('helm4'))('on %s', (name) => {
    const helm = useHelm(name);

    /** The one group, without and with showValues. */
    function impacts(before, after, apps = [app('shop', { settings: { key: OWN } })]) {
      const change = {
        before: side({ ...GOOD, [EXTRA]: before }, SPECS[0]),
        after: side({ ...GOOD, [EXTRA]: after }, SPECS[1]),
        apps,
        epinioVersion: 'v1.14.3',
      };
      return Promise.all([false, true].map((showValues) => assessImpact(helm, { ...change, showValues })));
    }

    test("the AppChart's values show as changed, in every form, and are printed only when asked for", async () => {
      const template = configMap('(.Values.chartConfig).token | default "none"');
      const [hidden, shown] = await impacts(template, template);
      expectNoValue(hidden);
      const { diff } = hidden.groups[0];
      expect(diff.match(/^\+/gm)).toHaveLength(USES.length + MORE_USES.length + 1);
      expect(diff).toContain('+  k0: (hidden)');
      expect(diff).toContain('+  k1: db://u:(hidden)@host');
      expect(shown.groups[0].diff).toContain(`-  k0: ${OLD}`);
      expect(shown.groups[0].diff).toContain(`+  k2: ${base64(NEW)}`);
    });

    test("so do apps' settings, also where the chart does not render without them", async () => {
      const apps = [OWN, 'plain'].map((key, index) => app(`app-${index}`, { settings: { key } }));
      const [hidden, shown] = await impacts('', configMap('.Values.userConfig.key'), apps);
      expectNoValue(hidden);
      expect(hidden.groups.map(({ diff }) => /k0: .*/.exec(diff)[0])).toEqual(['k0: (hidden)', 'k0: (hidden)']);
      expect(shown.groups.map(({ diff }) => /k0: .*/.exec(diff)[0])).toEqual([`k0: ${OWN}`, 'k0: plain']);
    });

    test('so does a value of a few signs', async () => {
      const template =
        'apiVersion: v1\nkind: ConfigMap\nmetadata: { name: extra }\ndata: { a: {{ print "x" (.Values.userConfig).key | quote }} }';
      const [hidden, shown] = await impacts('', template, [app('shop', { settings: { key: '!@#$%' } })]);
      expect([hidden, shown].map(({ groups }) => groups[0].diff.includes('!@#$%'))).toEqual([false, true]);
    });

    test('so does a Secret', async () => {
      const [hidden, shown] = await impacts(secret('one'), secret('two'));
      expect(hidden.groups[0].diff.split('\n').slice(1)).toEqual([
        ...[' data:', '-  first: (hidden)', '+  first: (hidden)'],
        ...[' stringData:', '-  second: (hidden)', '+  second: (hidden)'],
      ]);
      expect(shown.groups[0].diff).toContain(`+  first: ${base64('two')}`);
    });

    test.for([
      ['fail', '{{ fail (print "bad " .Values.userConfig.key (b64enc .Values.chartConfig.token)) }}'],
      ['a function', '{{ mustToDate "2006" .Values.userConfig.key }}'],
      ['YAML', 'a: *{{ .Values.userConfig.key }}'],
    ])("Helm's error from %s holds values only in a note, when asked for", async ([, template]) => {
      const [hidden, shown] = await impacts('', template);
      expectNoValue(hidden);
      expect(hidden.groups[0].breaking).toEqual([expect.stringContaining('(hidden)')]);
      expect(shown.groups[0].breaking).toEqual(hidden.groups[0].breaking);
      expect(shown.groups[0].notes).toEqual([expect.stringContaining(OWN)]);
    });

    test('the error of the old chart holds none either', async () => {
      const [hidden, shown] = await impacts('{{ fail (.Values.chartConfig).token }}', '');
      expectNoValue(hidden);
      expect(shown.notCompared).toContain(OLD);
    });
  });
});
