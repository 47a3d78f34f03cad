// Seeded property tests over histories with copies, moves between folders, runs on old commits, two installations on one
// registry, and a registry that loses charts. Nothing that an app uses is lost without an error, and nothing that is not
// ours changes.
import fc from 'fast-check';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { isWrite } from '../../src/model/plan.ts';
import { needs, startEpinioStack } from '../support/index.js';
import { specText, syncedRepo } from '../support/repository.js';
import { copyAppChart, directorySite, epinioSite, sitesOnOneRegistry } from '../support/sites.js';
import { SEED, sized } from '../support/size.js';

const NAMES = ['web', 'api', 'job'];
const FOLDERS = ['a', 'b'];

const oneOf = fc.constantFrom;
const record = (fields) => fc.record(fields, { noNullPrototype: true });
const maybe = (arbitrary, freq) => fc.option(arbitrary, { nil: undefined, freq });
const declaration = record({
  folder: oneOf(...FOLDERS),
  version: oneOf('1.0.0', '1.0.0', '1.1.0'),
  content: oneOf('x', 'x', 'x', 'y'),
  kind: oneOf('block', 'update', 'versioned', 'versioned', 'external'),
});
/** `which` picks among the AppCharts that the installation has by then. */
const mishap = record({
  kind: oneOf('use', 'use', 'lose', 'use and lose', 'copy', 'copy and replace'),
  which: fc.nat(5),
});
const step = record({
  edit: record({ name: oneOf(...NAMES), declared: maybe(declaration, 3) }),
  site: fc.nat(1),
  mishaps: fc.array(mishap, { maxLength: 2 }),
  commitsBack: oneOf(0, 0, 0, 1, 2),
  options: record({
    path: oneOf('.', '.', ...FOLDERS),
    prune: oneOf(true, true, true, false),
    overwrite: oneOf(false, false, false, true),
  }),
});
const history = record({
  start: record(Object.fromEntries(NAMES.map((name) => [name, maybe(declaration, 4)]))),
  steps: fc.array(step, { minLength: 5, maxLength: 7 }),
});

function filesOf(state) {
  const files = Object.entries(state).flatMap(([name, declared]) => {
    if (!declared) return [];
    const { folder, version, content, kind } = declared;
    if (kind === 'external') {
      return {
        [`${folder}/${name}.yaml`]: specText(name, { helmChart: `https://charts.example.com/x-${version}.tgz` }),
      };
    }
    return {
      [`${folder}/${name}/Chart.yaml`]: `apiVersion: v2\nname: ${name}\nversion: ${version}\n`,
      [`${folder}/${name}/content.txt`]: content,
      [`${folder}/${name}/appchart.yaml`]: specText(name, {}, { annotations: { 'chartsync/in-use': kind } }),
    };
  });
  return Object.assign({ 'a/README.md': '', 'b/README.md': '' }, ...files);
}

function namesOf(state) {
  return Object.entries(state).flatMap(([name, declared]) => {
    if (!declared) return [];
    return declared.kind === 'versioned' ? `${name}-${declared.version.replaceAll('.', '-')}` : name;
  });
}

const nameOf = ({ metadata }) => metadata.name;
const isCopy = (appChart) => nameOf(appChart).startsWith('copy');
const tagOf = ({ metadata, spec }) =>
  spec.helmChart.startsWith(`epinio_appchart_${metadata.name}:`) ? spec.helmChart.split(':')[1] : undefined;
const commitOf = (appChart) => /commit(?:":"|=)([0-9a-f]{40})/.exec(JSON.stringify(appChart))[1];

async function meddle(site, { kind, which }, world) {
  const ours = (await site.appCharts()).filter((appChart) => !isCopy(appChart));
  const chosen = ours[which % ours.length];
  if (!chosen) return;
  const name = nameOf(chosen);
  if (kind.includes('use')) {
    await site.createApp({ name: `on-${name}`, chart: name });
    world.used.add(name);
  }
  if (kind.includes('lose') && world.seesRegistry && tagOf(chosen)) await site.loseChart(name, tagOf(chosen));
  const copy = `copy${world.copies++}`;
  if (kind === 'copy') await copyAppChart(site, name, copy);
  if (kind === 'copy and replace') await copyAppChart(site, name, copy, (text) => text.replaceAll(name, copy));
}

/** The AppCharts of another installation whose stored chart is the one that they record, each with its manifest. */
async function soundChartsOf(site) {
  const sound = [];
  for (const appChart of (await site?.appCharts()) ?? []) {
    const manifest = tagOf(appChart) && (await site.manifest(nameOf(appChart), tagOf(appChart)));
    if (manifest && manifest === appChart.metadata.annotations['chartsync/manifest'])
      sound.push({ appChart, manifest });
  }
  return sound;
}

async function applyAndCheck(repo, { site, other, at, options }, { commits, used, seesRegistry }) {
  const [before, othersBefore, othersCharts] = [
    await site.appCharts(),
    await other?.appCharts(),
    await soundChartsOf(other),
  ];
  const all = { ...site.options, ...options, allowEmpty: true, maxDeletes: 99 };
  const report = await repo.apply(all);
  const after = await site.appCharts();
  expect(report.problems.filter(({ rule }) => rule !== 'chart-lost' && rule !== 'not-deleted')).toEqual([]);
  expect(report.changes.filter((change) => isWrite(change) && change.outcome !== 'done')).toEqual([]);

  expect(after.filter(isCopy)).toEqual(before.filter(isCopy));
  expect(await other?.appCharts()).toEqual(othersBefore);
  for (const { appChart, manifest } of othersCharts) {
    const now = await other.manifest(nameOf(appChart), tagOf(appChart));
    expect(now).toEqual(options.overwrite ? expect.any(String) : manifest);
  }

  for (const deleted of before.filter((appChart) => !after.map(nameOf).includes(nameOf(appChart)))) {
    expect([...namesOf(commits[at].state), ...used]).not.toContain(nameOf(deleted));
    expect(commits.findIndex(({ id }) => id === commitOf(deleted))).toBeLessThanOrEqual(at);
  }
  for (const appChart of after.filter((each) => seesRegistry && used.has(nameOf(each)) && tagOf(each))) {
    if ((await site.tags(nameOf(appChart))).includes(tagOf(appChart))) continue;
    const message = expect.stringContaining(`workspace/on-${nameOf(appChart)}`);
    expect(report.problems).toContainEqual(expect.objectContaining({ severity: 'error', message }));
  }
  expect((await repo.plan(all)).changes.filter(isWrite)).toEqual([]);
  return report;
}

async function survives(sites, { start, steps }, seesRegistry) {
  const repo = await syncedRepo(filesOf(start));
  const commits = [{ id: await repo.git('rev-parse', 'HEAD'), state: start }];
  const world = { commits, used: new Set(), copies: 0, seesRegistry };
  const run = (index, at, options) =>
    applyAndCheck(repo, { site: sites[index], other: sites[1 - index], at, options }, world);
  await run(0, 0, {});

  for (const { edit, site, mishaps, commitsBack, options } of steps) {
    const state = { ...commits.at(-1).state, [edit.name]: edit.declared };
    repo.write({ a: null, b: null });
    commits.push({ id: await repo.commit(filesOf(state)), state });
    const index = site % sites.length;
    for (const each of mishaps) await meddle(sites[index], each, world);
    // The run on the newest commit comes first, so that the old one meets what that wrote.
    if (commitsBack > 0) await run(index, commits.length - 1, {});
    const at = Math.max(commits.length - 1 - commitsBack, 0);
    await repo.git('checkout', '--quiet', commits[at].id);
    await run(index, at, options);
    await repo.git('checkout', '--quiet', 'main');
  }

  // Caution must not keep what is really gone.
  const { changes } = await run(0, commits.length - 1, { prune: true });
  const allowed = ['old-version-in-use', 'successor-blocked'];
  expect(changes.filter(({ action, reasonCodes }) => action === 'kept' && !allowed.includes(reasonCodes[0]))).toEqual(
    [],
  );
}

function holdsOn(target, newSites, numRuns, { seesRegistry = true } = {}) {
  const histories = fc.sample(history, { seed: SEED, numRuns, unbiased: true });
  test.each(histories)(`${target} survives history %# of seed ${SEED}`, async (generated) => {
    await survives(await newSites(), generated, seesRegistry);
  });
}

holdsOn('the directory target', async () => [await directorySite()], sized(2, 25));

needs('stack')('on the real servers', () => {
  let stack;
  beforeAll(async () => {
    stack = await startEpinioStack();
  });
  afterAll(() => stack?.stop());

  holdsOn('a cluster that shares its registry', () => sitesOnOneRegistry(stack), sized(1, 12));
  holdsOn("the target for Epinio's API", async () => [await epinioSite(stack)], sized(1, 5), { seesRegistry: false });
});
