// Fleets with mixed settings and some broken apps. Batching, and stopping at a proven break, must not change a decision.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { checkChart } from '../../src/judge/contract/contract.ts';
import { judgeDeploys } from '../../src/judge/judge.ts';
import { SAMPLES_ONLY } from '../../src/model/evidence.ts';
import { blamesChange, isFailure } from '../../src/model/finding.ts';
import {
  app,
  assessImpact,
  DEPLOYMENT,
  EXTRA,
  edited,
  GOOD,
  NEXT_VERSION,
  side,
  useHelm,
} from '../support/check-charts.js';
import { needs } from '../support/index.js';
import { SEED, sized } from '../support/size.js';

const SPEC = { settings: { tier: { type: 'string' }, size: { type: 'integer' } } };
const SELECTOR = { [DEPLOYMENT]: ['    matchLabels:\n', '    matchLabels:\n      epinio.io/app-container: main\n'] };
const TIER = '(.Values.userConfig).tier';
const LOOKUP = '{{ $unrelated := lookup "v1" "Secret" "a" "b" }}';

const fleet = (count, settingsOf = () => ({})) =>
  Array.from({ length: count }, (_, index) =>
    app(`app-${String(index).padStart(3, '0')}`, { settings: settingsOf(index) }),
  );

const CONDITIONS = [
  'false',
  'true',
  `eq (toString ${TIER}) "gold"`,
  `not ${TIER}`,
  'gt (int (.Values.userConfig).size) 5',
  'hasSuffix "3" .Values.epinio.appName',
];
const FAULTS = [
  '{{ fail "refused" }}',
  '{{ required "no size" .Values.size }}',
  '{{ .Values.missing.port }}',
  'a: b: c',
  'apiVersion: v1\nkind: ConfigMap\nmetadata: { name: "{{ .Release.Name }}" }\ndata: { size: 1 }',
];
const template = fc
  .array(fc.tuple(fc.constantFrom(...CONDITIONS), fc.constantFrom(...FAULTS)), { maxLength: 2 })
  .map((parts) => parts.map(([condition, fault]) => `{{ if ${condition} }}\n---\n${fault}\n{{ end }}`).join('\n'));
const settings = fc.record(
  { tier: fc.constantFrom('gold', 'iron'), size: fc.constantFrom('1', '9', 'big') },
  { requiredKeys: [] },
);

needs('helm3')('a fleet of apps', () => {
  const helm = useHelm('helm3');
  const impact = (before, after, apps) =>
    assessImpact(helm, {
      before: side(edited(GOOD, before), SPEC),
      after: side(edited(GOOD, NEXT_VERSION, after), SPEC),
      apps,
    });

  test('batched and unbatched runs give the same decision, and the same verdict for each app that both judge', {
    timeout: 3_600_000,
  }, async () => {
    const scenes = fc.tuple(
      template,
      template,
      fc.boolean(),
      fc.boolean(),
      fc.array(settings, { minLength: 2, maxLength: 24, size: 'max' }),
    );
    const property = fc.asyncProperty(scenes, async ([old, added, keepsOld, movesSelector, all]) => {
      const before = side(edited(GOOD, { [EXTRA]: old }), SPEC);
      const next = side(
        edited(GOOD, NEXT_VERSION, { [EXTRA]: keepsOld ? `${old}\n${added}` : added }, movesSelector ? SELECTOR : {}),
        SPEC,
      );
      const question = {
        apps: fleet(all.length, (index) => ({ ...all[index] })),
        next,
        current: { ...before, chart: { value: before.chart } },
      };
      const [batched, alone] = await Promise.all(
        [true, false].map((batches) =>
          judgeDeploys({ helm: { ...helm, batches }, evidence: SAMPLES_ONLY, epinioVersion: 'v1.14.3' }, question),
        ),
      );
      const blocks = (verdicts) =>
        verdicts.some(({ findings }) => findings.some((each) => blamesChange(each) || isFailure(each)));
      expect(blocks(batched)).toBe(blocks(alone));
      for (const [index, verdict] of batched.entries()) {
        if (verdict.findings.some(({ fact }) => fact.includes('not judged'))) expect(blocks(batched)).toBe(true);
        else expect(verdict).toEqual(alone[index]);
      }
    });
    await fc.assert(property, { seed: SEED, numRuns: sized(6, 150), endOnFailure: true });
  });

  test('one app that fails through its own setting does not excuse the other eleven', async () => {
    const needing = (condition) => ({ [EXTRA]: `{{ if ${condition} }}{{ required "no size" .Values.size }}{{ end }}` });
    const apps = fleet(12, (index) => (index === 0 ? { tier: 'gold' } : {}));
    const { groups } = await impact(needing(TIER), needing('true'), apps);
    expect(groups).toMatchObject([{ apps: { length: 11 }, breaking: [expect.stringContaining('no size')] }]);
    expect(groups[0].apps).not.toContain('workspace/app-000');
  });

  test('the one app that the change breaks is found behind forty that fail anyway', async () => {
    const failing = (condition) => ({ [EXTRA]: `{{ if ${condition} }}{{ fail "refused" }}{{ end }}` });
    const { groups } = await impact(
      failing(TIER),
      failing('true'),
      fleet(41, (index) => (index < 40 ? { tier: 'gold' } : {})),
    );
    expect(groups).toMatchObject([{ apps: ['workspace/app-040'], breaking: [expect.stringContaining('refused')] }]);
  });

  test('an app that fails anyway is broken by another cause', async () => {
    const { groups } = await impact({ [EXTRA]: '{{ fail "one" }}' }, { [EXTRA]: '{{ fail "other" }}' }, fleet(1));
    expect(groups).toMatchObject([{ breaking: [expect.stringContaining('other')] }]);
    expect(
      (await impact({ [EXTRA]: '{{ fail "one" }}' }, { [EXTRA]: '\n\n{{ fail "one" }}' }, fleet(1))).groups,
    ).toEqual([]);
  });

  test('a fail for a setting blocks, though its file has a lookup, and an error in what a lookup found does not', async () => {
    const apps = fleet(2, (index) => (index ? { tier: 'gold' } : {}));
    const { groups } = await impact({}, { [EXTRA]: `${LOOKUP}{{ if ${TIER} }}{{ fail "no tiers" }}{{ end }}` }, apps);
    expect(groups[0]).toMatchObject({ apps: ['workspace/app-001'], breaking: [expect.stringContaining('no tiers')] });
    const risks = [expect.stringContaining('the chart calls lookup')];
    expect(await impact({}, { [EXTRA]: `${LOOKUP}\n{{ $unrelated.data.key.more }}` }, apps)).toEqual({
      groups: [{ apps: ['workspace/app-000', 'workspace/app-001'], diff: '', breaking: [], notes: risks, risks }],
      notCompared: expect.stringContaining('while lookup finds nothing'),
    });
  });

  test('an app that breaks on its settings is listed for the selector too, and they are named in one sentence', async () => {
    const before = side(GOOD, SPEC);
    const apps = fleet(1, () => ({ tier: 'gold', size: '1' }));
    const { groups } = await assessImpact(helm, { before, after: side(edited(GOOD, NEXT_VERSION, SELECTOR)), apps });
    expect(groups[0].breaking).toEqual([
      'the settings size, tier are not declared',
      expect.stringContaining('spec.selector'),
    ]);
  });

  test.for([
    ['a nil pointer', '{{ .Values.missing.port }}'],
    ['a refusal that names the app', '{{ fail .Values.epinio.appName }}'],
    ['bad YAML for every other app', `{{ if ${TIER} }}a: b: c{{ end }}`],
    ['a refusal beside random output', '{{ $_ := randAlphaNum 5 }}{{ fail "no" }}'],
  ])('%s costs 400 apps and the contract at most 40 Helm processes', async ([, text]) => {
    const apps = fleet(400, (index) => ({ size: String(index), ...(index % 2 && { tier: `tier-${index}` }) }));
    const after = side(edited(GOOD, NEXT_VERSION, { [EXTRA]: text }), SPEC);
    helm.runs.length = 0;
    const { groups, notCompared } = await assessImpact(helm, { before: side(GOOD, SPEC), after, apps });
    await checkChart(helm, { name: 'good', spec: after.spec, skippedRules: [] }, after.chart);
    expect([groups[0].breaking.length, notCompared]).toEqual([1, expect.stringContaining('not judged')]);
    // One more asks Helm for its version.
    expect(helm.runs.length + 1).toBeLessThanOrEqual(40);
  });
});
