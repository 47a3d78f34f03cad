// The fault matrix of the judge: with a breaking change, each read and each Helm process fails in turn.
import fc from 'fast-check';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { chartsync } from '../support/chartsync.js';
import { DEPLOYMENT, EXTRA } from '../support/check-charts.js';
import { deployApps } from '../support/deployed-apps.js';
import { faultyHelm, HELM_FAULTS } from '../support/faults/helm.js';
import { needs, startEpinioStack, startProxy } from '../support/index.js';
import { IS_LONG, SEED } from '../support/size.js';

const APPS = [{ namespace: 'fragile', name: 'shop', configurations: ['database'] }];
const SELECTOR = { [DEPLOYMENT]: ['    matchLabels:\n', '    matchLabels:\n      epinio.io/app-container: main\n'] };
const onUpgrade = (text) => ({
  [EXTRA]: `{{ if and .Release.IsUpgrade (eq .Values.epinio.appName "shop") }}\n${text}\n{{ end }}`,
});

/** Each is found by other reads: the old chart, the release, a dry run, and a lookup. */
const CHANGES = [
  ['a selector', 'cluster', SELECTOR],
  ['a selector', 'dry-run', SELECTOR],
  [
    'an address',
    'dry-run',
    onUpgrade(
      'apiVersion: v1\nkind: Service\nmetadata: { name: more }\nspec: { clusterIP: 192.0.2.1, ports: [{ port: 80 }] }',
    ),
  ],
  ['a lookup', 'dry-run', onUpgrade('{{ if lookup "v1" "Secret" "fragile" "database" }}{{ fail "taken" }}{{ end }}')],
];

const STATUS = { kind: 'Status', status: 'Failure', reason: 'InternalError', message: 'out of order', code: 500 };
const REPLIES = { 500: { status: 500, headers: { 'retry-after': '0' }, body: STATUS }, reset: 'reset', hang: 'hang' };
const SAMPLE = 3;

/** The same in every run. An access review is told from the others by its body. */
const keyOf = ({ method, path, body }) => `${method} ${path}${path.endsWith('reviews') ? ` ${body}` : ''}`;

needs('cluster', 'registry', 'helm3')('the fault matrix of verdicts', { timeout: 3_600_000 }, () => {
  let stack;
  let site;
  let proxies;
  let change;

  beforeAll(async () => {
    stack = await startEpinioStack();
    proxies = await Promise.all([stack.cluster, stack.registry].map((upstream) => startProxy({ upstream })));
    site = await stack.newInstallation({ clusterVia: proxies[0], registryVia: proxies[1] });
    ({ change } = await deployApps(site, APPS));
  });
  afterAll(() => Promise.all([...(proxies ?? []).map((proxy) => proxy.stop()), stack?.stop()]));

  async function run(args, cwd, { request, reply, helm = faultyHelm(), hangs }) {
    for (const proxy of proxies) {
      proxy.clear();
      proxy.intercept = (seen) => (keyOf(seen) === request ? reply : undefined);
    }
    const timeout = hangs ? ['--request-timeout', '3s'] : [];
    const { status, stdout, stderr } = await chartsync(
      [...args, ...site.args, ...timeout, '--helm', helm.program, '--format', 'json'],
      { cwd },
    );
    for (const proxy of proxies) proxy.intercept = undefined;
    expect(stdout + stderr).not.toContain('this is a bug');
    return { status, report: JSON.parse(stdout), writes: proxies.flatMap((proxy) => proxy.writes()) };
  }

  /** Runs it once with no fault, and then once for each fault of each request and process that this run made. */
  async function forEachFault(args, cwd, check) {
    const counter = faultyHelm();
    const clean = await run(args, cwd, { helm: counter });
    check(clean, 'no fault');
    const requests = [...new Set(proxies.flatMap((proxy) => proxy.requests.map(keyOf)))].sort();
    const processes = Array.from({ length: counter.started() }, (_, index) => index + 1);
    expect([requests.length, processes.length].every((count) => count > 1)).toBe(true);

    const ofReads = requests.flatMap((request) =>
      Object.entries(REPLIES).map(([name, reply]) => ({
        title: `${name} for ${request}`,
        request,
        reply,
        hangs: name === 'hang',
      })),
    );
    const ofHelm = processes.flatMap((nth) =>
      Object.keys(HELM_FAULTS).flatMap((fault) =>
        [false, true].map((forGood) => ({
          title: `${fault} of Helm process ${nth}${forGood ? ' and all later' : ''}`,
          helm: faultyHelm({ fault, nth, forGood }),
          hangs: fault === 'hang',
        })),
      ),
    );
    const sampleOf = (all, size) =>
      IS_LONG
        ? all
        : fc.sample(fc.shuffledSubarray(all, { minLength: size, maxLength: size }), { seed: SEED, numRuns: 1 })[0];
    const wanted = new RegExp(process.env.FAULTS_ONLY ?? '');
    for (const fault of [...sampleOf(ofReads, SAMPLE), ...sampleOf(ofHelm, 1)].filter(({ title }) =>
      wanted.test(title),
    )) {
      check(await run(args, cwd, fault), fault.title);
    }
    return clean.report;
  }

  test.for(CHANGES)('no fault lets an apply publish %s, at %s', async ([, level, edits]) => {
    const { dir } = await change(edits);
    const args = ['apply', '--yes', '--in-use', 'update', '--evidence', level];
    const clean = await forEachFault(args, dir, ({ status, report, writes }, title) => {
      const actions = report.changes.map(({ action }) => action).filter((action) => action !== 'blocked');
      expect
        .soft({ status, actions, writes: writes.map(keyOf) }, title)
        .toEqual({ status: 1, actions: [], writes: [] });
    });
    expect(clean.changes[0].reasonCodes).toContain('breaks-apps');
  });

  describe.each(CHANGES.slice(1).map(([name, , edits], index) => [name, edits, `2.${index}.0`]))(
    'once %s is published',
    (_, edits, version) => {
      beforeAll(async () => {
        const { changes } = await (await change(edits, { version })).apply({ noRender: true });
        expect(changes).toMatchObject([{ outcome: 'done' }]);
      });

      test('no fault lets status call the next deploy safe', async () => {
        const clean = await forEachFault(['status'], undefined, ({ report }, title) => {
          expect
            .soft(
              report.apps.filter(({ nextDeploy }) => nextDeploy === 'ok'),
              title,
            )
            .toEqual([]);
          expect.soft(report.apps.length + report.problems.length, title).toBeGreaterThan(0);
        });
        expect(clean.apps).toMatchObject([{ nextDeploy: 'breaks' }]);
      });

      test('no fault puts the app in a wave of a rollout', async () => {
        const clean = await forEachFault(['rollout', 'good', '--dry-run'], undefined, ({ status, report }, title) => {
          expect
            .soft({ status, inWaves: report.apps.filter(({ wave }) => wave) }, title)
            .toEqual({ status: 1, inWaves: [] });
        });
        expect(clean.apps).toMatchObject([{ nextDeploy: 'breaks' }]);
      });
    },
  );
});
