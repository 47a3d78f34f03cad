// Seeded property tests: any repository, applied over any live state, converges and leaves the rest alone.
import fc from 'fast-check';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { isWrite } from '../../src/model/plan.ts';
import { needs, startEpinioStack } from '../support/index.js';
import { smallChart, specText, syncedRepo } from '../support/repository.js';
import { clusterSite, directorySite, epinioSite } from '../support/sites.js';
import { SEED, sized } from '../support/size.js';

const NAMES = ['a', 'b', 'c.d', 'e-1'];
const LOCATIONS = [
  { helmChart: 'https://charts.example.com/x-1.0.0.tgz' },
  { helmChart: 'x:1.0.0', helmRepo: 'https://charts.example.com' },
  { helmChart: 'x:2.0.0', helmRepo: 'oci://registry.example.com/charts' },
];

const text = fc.constantFrom('1.10', 'yes', 'Größe', 'two\nlines', ' padded ', '"quoted": {x}');
const maybe = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 3 });
const mapOf = (keys, value) => fc.dictionary(fc.constantFrom(...keys), value, { maxKeys: 2, noNullPrototype: true });
const setting = fc.constantFrom({ type: 'string' }, { type: 'bool' }, { type: 'integer', minimum: '0' });
const fields = fc.record(
  {
    description: text,
    shortDescription: text,
    values: mapOf(['v', 'constructor'], text),
    settings: mapOf(['s', 't'], setting),
  },
  { requiredKeys: [], noNullPrototype: true },
);
const declaration = fc.record({
  fields,
  location: fc.option(fc.constantFrom(...LOCATIONS), { nil: undefined, freq: 2 }),
  version: fc.constantFrom('1.0.0', '1.1.0', '2.0.0-rc.1+b'),
  content: fc.constantFrom('x', 'y'),
  labels: mapOf(['team'], fc.constantFrom('one', 'two')),
  inUse: fc.constantFrom('block', 'block', 'update', 'versioned'),
});
const forEachName = (arbitrary) => fc.tuple(...NAMES.map(() => arbitrary));
const step = fc.record({
  declarations: forEachName(maybe(declaration)),
  used: fc.subarray(NAMES, { maxLength: 2 }),
  edited: fc.subarray(NAMES, { maxLength: 1 }),
  options: fc.record({ prune: fc.boolean(), overwrite: fc.boolean() }),
});
const history = fc.record({
  foreign: forEachName(fc.constantFrom(undefined, undefined, undefined, 'by hand', 'by Helm', 'by another repository')),
  steps: fc.array(step, { minLength: 2, maxLength: 3 }),
});

function filesOf(declarations) {
  const files = declarations.flatMap((declared, index) => {
    if (!declared) return [];
    const [name, { fields, location, version, content, labels, inUse }] = [NAMES[index], declared];
    const spec = specText(name, { ...fields, ...location }, { labels, annotations: { 'chartsync/in-use': inUse } });
    return location
      ? { [`charts/${name}.yaml`]: spec }
      : smallChart(name, version, { 'appchart.yaml': spec, 'content.txt': content });
  });
  return Object.assign({ 'charts/README.md': '' }, ...files);
}

async function createForeign(site, name, how) {
  if (how === 'by another repository') {
    await (await syncedRepo(smallChart(name), site.options)).apply({ owner: 'another' });
  } else {
    const annotations = how === 'by Helm' ? { 'meta.helm.sh/release-name': 'epinio' } : {};
    await site.createAppChart(name, LOCATIONS[0], { annotations });
  }
}

async function converges(site, { foreign, steps }) {
  const theirs = NAMES.filter((_, index) => foreign[index]);
  for (const name of theirs) await createForeign(site, name, foreign[NAMES.indexOf(name)]);
  const look = (names) => Promise.all(names.map(async (name) => [await site.appChart(name), await site.tags(name)]));
  const theirsAtFirst = await look(theirs);
  const repo = await syncedRepo(filesOf([]), site.options);

  for (const { declarations, used, edited, options } of steps) {
    for (const name of used) await site.createApp({ name: `on-${NAMES.indexOf(name)}`, chart: name });
    for (const name of edited) {
      if (!theirs.includes(name) && (await site.appChart(name)))
        await site.patchSpec(name, { shortDescription: 'edited' });
    }
    repo.write({ charts: null });
    repo.write(filesOf(declarations));
    const policy = { ...options, allowEmpty: true };
    const planned = await repo.plan(policy);
    const left = planned.changes.filter((change) => !isWrite(change)).map(({ name }) => name);
    const leftAtFirst = await look(left);

    const applied = await repo.apply(policy);
    expect(applied.problems).toEqual([]);
    const summary = ({ changes }) => changes.map(({ name, action, push }) => [name, action, push]);
    expect(summary(applied)).toEqual(summary(planned));
    expect(applied.changes.filter((change) => isWrite(change) && change.outcome !== 'done')).toEqual([]);
    expect((await repo.plan(policy)).changes.filter(isWrite)).toEqual([]);
    expect(await look(left)).toEqual(leftAtFirst);
    expect(await look(theirs)).toEqual(theirsAtFirst);
  }
}

/** A test for each generated history, so that a failure names one that can be run again alone. */
function holdsOn(target, newSite, numRuns) {
  const histories = fc.sample(history, { seed: SEED, numRuns, unbiased: true });
  test.each(histories)(`${target} converges in history %# of seed ${SEED}`, async (generated) => {
    await converges(await newSite(), generated);
  });
}

holdsOn('the directory target', directorySite, sized(4, 80));

needs('stack')('on the real servers', () => {
  let stack;
  beforeAll(async () => {
    stack = await startEpinioStack();
  });
  afterAll(() => stack?.stop());

  holdsOn('the cluster target', () => clusterSite(stack), sized(1, 20));
  holdsOn("the target for Epinio's API", () => epinioSite(stack), sized(1, 20));
});
