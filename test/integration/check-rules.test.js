import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { checkChart } from '../../src/judge/contract/contract.ts';
import { RULE_IDS, SEVERITIES } from '../../src/model/rule-ids.ts';
import { BREAKAGES, VARIANTS } from '../support/check-cases.js';
import { chartOf, DEPLOYMENT, edited, GOOD, specOf, useHelm } from '../support/check-charts.js';
import { needs, ROOT } from '../support/index.js';
import { helms, shareOf } from '../support/size.js';

const SPEC_PLACE = { file: 'charts/good/appchart.yaml', line: 1 };

function check(helm, files, spec, skippedRules = []) {
  const declared = { name: 'good', chart: { directory: 'charts/good' }, place: SPEC_PLACE, skippedRules };
  return checkChart(helm, { ...declared, spec: specOf(spec) }, chartOf(files));
}

const rulesOf = (problems) => [...new Set(problems.map(({ rule }) => rule))];

test('each rule has a breakage that it catches', () => {
  expect([...new Set(BREAKAGES.map(({ rule }) => rule))].sort()).toEqual(RULE_IDS.toSorted());
});

test('docs/reference/checks.md lists each rule with its severity, and no other', () => {
  const rows = readFileSync(join(ROOT, 'docs/reference/checks.md'), 'utf8').matchAll(
    /^\| `([a-z-]+)` +\| (error|warning) +\| \S/gm,
  );
  expect(Object.fromEntries([...rows].map(([, rule, severity]) => [rule, severity]))).toEqual(SEVERITIES);
});

test('without Helm, the settings are still compared with the templates', async () => {
  const files = edited(GOOD, { [DEPLOYMENT]: ['(.Values.userConfig).port', '(.Values.userConfig).prot'] });
  expect(await check(undefined, files)).toMatchObject([
    { rule: 'setting-unread', ...SPEC_PLACE },
    { rule: 'setting-undeclared', file: `charts/good/${DEPLOYMENT}`, line: 40 },
  ]);
  expect(await check(undefined, GOOD)).toEqual([]);
});

needs('helm3', 'helm4')('the contract', () => {
  describe.each(helms('helm3'))('on %s', (name) => {
    const helm = useHelm(name);

    test('a good chart has no problem, and takes one render and one lint', async () => {
      expect(await check(helm, GOOD)).toEqual([]);
      expect(helm.runs.map(([command]) => command).sort()).toEqual(['lint', 'template']);
    });

    test('charts that are checked together each get their own verdict', async () => {
      const rulesOfAll = async (...charts) =>
        (await Promise.all(charts.map((files) => check(helm, files)))).map(rulesOf);
      expect(await rulesOfAll(GOOD, GOOD, GOOD)).toEqual([[], [], []]);
      const refused = edited(GOOD, BREAKAGES.find(({ rule }) => rule === 'lint').edits);
      expect(await rulesOfAll(GOOD, refused, GOOD)).toEqual([[], ['lint'], []]);
    });

    test.for(shareOf(BREAKAGES))('$rule: $title', async ({ rule, edits, spec, file, at, also = [] }) => {
      const files = edited(GOOD, edits);
      const problems = await check(helm, files, spec);
      expect(rulesOf(problems).sort()).toEqual([rule, ...also].sort());
      const found = problems.find((problem) => problem.rule === rule);
      expect(found).toMatchObject({ severity: SEVERITIES[rule], chart: 'good', file: `charts/good/${file}` });
      if (file === 'appchart.yaml') return;
      expect(found.line && files[file].split('\n')[found.line - 1].trim()).toEqual(at && expect.stringContaining(at));
    });

    test.for(shareOf(VARIANTS))('$title has no error', async ({ edits, spec, warnings = [] }) => {
      const problems = await check(helm, edited(GOOD, edits), spec);
      expect(problems.filter(({ severity }) => severity === 'error')).toEqual([]);
      expect(rulesOf(problems).sort()).toEqual(warnings);
    });

    test('a skipped rule is silent, and the others are not', async () => {
      const files = edited(GOOD, { [DEPLOYMENT]: ['maxSkew: 1', 'maxSkew: 0', 'container: main', 'container: x'] });
      expect(rulesOf(await check(helm, files, {}, ['spread-max-skew']))).toEqual(['app-container']);
    });

    test("a failure does not print the AppChart's values", async () => {
      const failure = '{{ fail (print "bad " .Values.chartConfig.token " " (b64enc .Values.chartConfig.token)) }}';
      const problems = await check(helm, { ...GOOD, 'templates/x.yaml': failure }, { values: { token: 'hunter2!x' } });
      expect(problems).toMatchObject([{ rule: 'render', message: expect.stringMatching(/: bad \(hidden\)$/) }]);
    });
  });
});
