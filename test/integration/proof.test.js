// Blocks need proof, and guesses are risks: the situations that a real upgrade on the test cluster cannot show.
import { afterAll, afterEach, beforeAll, describe, expect, test } from 'vitest';
import { status } from '../../src/commands/status/status.ts';
import { DEPLOYMENT, EXTRA } from '../support/check-charts.js';
import { deployApps, exampleIdentity, LABELLED } from '../support/deployed-apps.js';
import { chartsync, needs, startEpinioStack, startProxy, tools } from '../support/index.js';
import { changeOf } from '../support/repository.js';
import { testRuntime } from '../support/runtime.js';

const inPod = (yaml) => ({ [DEPLOYMENT]: ['      containers:', `      ${yaml}\n      containers:`] });
const sidecar = (fields) => ({
  [DEPLOYMENT]: ['      containers:\n', `      containers:\n        - { name: proxy, image: proxy, ${fields} }\n`],
});
const ON_SSD = inPod('nodeSelector: { disk: ssd }');
const MORE_MEMORY = sidecar('resources: { requests: { memory: 1Gi } }');
const SLOW_START = sidecar('readinessProbe: { tcpSocket: { port: 80 }, initialDelaySeconds: 200 }');
const CLAIM = `apiVersion: v1
kind: PersistentVolumeClaim
metadata: { name: "{{ .Release.Name }}" }
spec: { accessModes: [ReadWriteOnce], resources: { requests: { storage: 1Gi } } }`;
const store = (more) => `apiVersion: apps/v1
kind: StatefulSet
metadata: { name: "store-{{ .Values.epinio.appName | trunc 20 }}" }
spec: { selector: { matchLabels: { a: b } }, template: { metadata: { labels: { a: b } }, spec: { containers: [{ name: a, image: a }] } }, ${more} }`;
/** It never runs, so it must not count as a deployed Pod that was admitted with hostPID. */
const TEST_POD = `apiVersion: v1
kind: Pod
metadata: { name: "{{ .Release.Name }}", annotations: { helm.sh/hook: test } }
spec: { hostPID: true, containers: [{ name: a, image: a }] }`;
const failure = (code, message, reason) => ({ status: code, body: { kind: 'Status', code, message, reason } });

needs('stack', 'helm3')('what counts as proof', () => {
  let stack;
  let site;
  let proxy;
  let change;
  let planner;
  const cleanUps = [];

  beforeAll(async () => {
    stack = await startEpinioStack();
    proxy = await startProxy({ upstream: stack.cluster });
    site = await stack.newInstallation({ clusterVia: proxy });
    const files = { ...LABELLED, 'templates/store.yaml': store(''), 'templates/test.yaml': TEST_POD };
    ({ change } = await deployApps(site, [{ namespace: 'proof', name: 'shop' }], { files }));
    planner = stack.cluster.kubeconfig(await exampleIdentity(site, 'plan'), { server: proxy.url });
  });
  afterEach(async () => {
    proxy.intercept = undefined;
    proxy.clear();
    for (const cleanUp of cleanUps.splice(0)) await cleanUp();
  });
  afterAll(() => Promise.all([proxy?.stop(), stack?.stop()]));

  /** Creates an object for one test. */
  async function given(collection, { status: itsStatus, ...object }) {
    const path = `${collection}/${object.metadata.name}`;
    await stack.cluster.api('POST', collection, object);
    cleanUps.push(() => stack.cluster.api('DELETE', path));
    if (itsStatus) await stack.cluster.api('PATCH', `${path}/status`, { status: itsStatus });
  }

  function givenNode(name, spec, labels) {
    return given('/api/v1/nodes', {
      metadata: { name, labels },
      spec,
      status: { allocatable: { cpu: '4', memory: '8Gi' } },
    });
  }

  async function verdictOn(edits, options) {
    const plan = await (await change(edits)).plan(options);
    const { action, reasons, impact } = changeOf(plan, 'good');
    const risks = (impact?.groups ?? []).flatMap((group) => group.risks ?? []).join('\n');
    return { action, reasons: reasons.join('\n'), risks, problems: plan.problems };
  }

  const blockedFor = (words) => ({ action: 'blocked', reasons: expect.stringMatching(words) });
  const passesWith = (words) => ({ action: 'update', risks: expect.stringMatching(words) });
  const PASSES = { action: 'update', risks: '', problems: [] };

  describe('nodes', () => {
    test.for([
      ['fixed machines', {}, blockedFor(/no node has the labels/)],
      ['k3s', { providerID: 'k3s://one' }, blockedFor(/no node has the labels/)],
      ['a cloud', { providerID: 'aws:///eu-west-1a/i-0123' }, passesWith(/unless the cluster adds a node/)],
    ])('no node fits, on %s', async ([, spec, verdict]) => {
      await givenNode('one', spec);
      expect(await verdictOn(ON_SSD)).toMatchObject(verdict);
    });

    test('where every node has a taint, the deployed Pods show that it is no obstacle', async () => {
      await givenNode('one', { taints: [{ key: 'compute-type', value: 'fargate', effect: 'NoSchedule' }] });
      expect(await verdictOn(MORE_MEMORY)).toMatchObject(PASSES);
      const tooLarge = sidecar('resources: { requests: { memory: 16Gi } }');
      expect(await verdictOn(tooLarge)).toMatchObject(passesWith(/no node is large enough/));
    });

    test('a taint counts where the deployed Pods have another node', async () => {
      await givenNode('one', {});
      await givenNode('two', { taints: [{ key: 'reserved', effect: 'NoSchedule' }] }, { disk: 'ssd' });
      expect(await verdictOn(ON_SSD)).toMatchObject(blockedFor(/taint that they do not tolerate/));
    });

    test('a list is read to its last page, and anew when its snapshot is gone', async () => {
      await Promise.all([givenNode('one', {}), givenNode('two', {}, { disk: 'ssd' })]);
      let isGone = false;
      proxy.intercept = ({ path }, forward) => {
        if (!path.startsWith('/api/v1/nodes')) return undefined;
        if (isGone || !path.includes('continue=')) return forward({ path: path.replace('limit=500', 'limit=1') });
        isGone = true;
        return failure(410, 'too old', 'Expired');
      };
      expect(await verdictOn(ON_SSD)).toMatchObject(PASSES);
      expect(isGone).toBe(true);
    });
  });

  describe('a read that fails is no empty answer', () => {
    test.for([
      ['nodes', ON_SSD, 'cluster'],
      ['resourcequotas', MORE_MEMORY, 'dry-run'],
      ['limitranges', MORE_MEMORY, 'cluster'],
      ['storageclasses', { [EXTRA]: CLAIM }, 'cluster'],
      ['priorityclasses', inPod('priorityClassName: urgent'), 'cluster'],
      ['openapi', MORE_MEMORY, 'cluster'],
      [
        'pods',
        inPod(
          'affinity: { podAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [{ topologyKey: a, labelSelector: { matchLabels: { c: d } } }] } }',
        ),
        'dry-run',
      ],
    ])('of %s', async ([what, edits, evidence]) => {
      const isIt = ({ method, path }) => method === 'GET' && path.includes(`/${what}`);
      const fails = { ...failure(500, 'boom'), headers: { 'retry-after': '0' } };
      proxy.intercept = (request) => (isIt(request) ? fails : undefined);
      expect(await verdictOn(edits, { evidence })).toMatchObject(blockedFor(/the cluster gave no answer about/));
    });

    test('of the kinds of an API that the chart uses', async () => {
      proxy.intercept = async ({ path }, forward) => {
        if (path !== '/apis') return undefined;
        const groups = JSON.parse((await forward()).body);
        groups.items.find(({ metadata }) => metadata.name === 'apps').versions[0].freshness = 'Stale';
        return { body: groups };
      };
      expect(await verdictOn(MORE_MEMORY)).toMatchObject(blockedFor(/does not say whether it serves apps\/v1/));
    });

    test('a 500 for a dry run is no refusal of the object', async () => {
      proxy.intercept = ({ path }) => (path.includes('dryRun') ? failure(500, 'boom') : undefined);
      const verdict = await verdictOn(MORE_MEMORY);
      expect(verdict).toMatchObject(blockedFor(/the cluster gave no answer about/));
      expect(JSON.stringify(verdict)).not.toMatch(/refuses/);
    });
  });

  describe('refusals', () => {
    const DENIED = 'admission webhook "validate.kyverno.svc-fail" denied the request: ';
    const rule = (policy, words) =>
      `${policy}:\n  check: 'validation error: ${words}. rule check failed at\n    path /spec/'\n`;

    /** Kyverno, with a rule against sidecars, and with `always` for every Pod. */
    function kyverno(always = '') {
      proxy.intercept = ({ method, path, body }) => {
        if (method !== 'POST' || !path.includes('/pods?')) return undefined;
        const { metadata, spec } = JSON.parse(body);
        const broken = always + (spec.containers.length > 2 ? rule('alone', 'sidecars are not allowed') : '');
        const heading = `\n\nresource Pod/proof/${metadata.name} was blocked due to the following policies \n\n`;
        return broken ? failure(400, DENIED + heading + broken) : undefined;
      };
    }

    test("Kyverno's reason is shown, though it comes after two empty lines", async () => {
      kyverno();
      expect(await verdictOn(MORE_MEMORY)).toMatchObject(
        blockedFor(/denied the request: alone: .*sidecars are not allowed/),
      );
    });

    test('a rule that the Pods break already does not excuse another', async () => {
      kyverno(rule('teams', 'every workload needs an owner'));
      const { action, reasons, problems } = await verdictOn(MORE_MEMORY);
      expect([action, /sidecars/.test(reasons), /needs an owner/.test(reasons)]).toEqual(['blocked', true, false]);
      expect(problems).toContainEqual(expect.objectContaining({ rule: 'fails-anyway' }));
      expect(await verdictOn(inPod('hostname: shop'))).toMatchObject({ action: 'update' });
    });

    test('Pod Security: to fix one of several controls passes, and to break one more does not', async () => {
      const enforce = (level) =>
        stack.cluster.api('PATCH', '/api/v1/namespaces/proof', {
          metadata: { labels: { 'pod-security.kubernetes.io/enforce': level } },
        });
      await enforce('restricted');
      cleanUps.push(() => enforce(null));
      for (const evidence of ['cluster', 'dry-run']) {
        const better = await verdictOn(inPod('securityContext: { runAsNonRoot: true }'), { evidence });
        expect(better.action, better.reasons).toBe('update');
        expect(await verdictOn(inPod('hostPID: true'), { evidence })).toMatchObject(
          blockedFor(/next deploy of proof\/shop: .*host/),
        );
      }
    });

    test("dry runs name Epinio's field manager, and a webhook that takes none blocks nothing", async () => {
      const refusal = failure(400, 'admission webhook "old.example.com" does not support dry run', 'BadRequest');
      proxy.intercept = ({ path }) => (path.includes('/pods?dryRun') ? refusal : undefined);
      const { action, problems } = await verdictOn(MORE_MEMORY);
      expect([action, problems[0].message]).toEqual(['update', expect.stringMatching(/takes no dry run/)]);
      const managers = proxy.requests
        .filter(({ path }) => path.includes('dryRun'))
        .map(({ path }) => path.split('&').at(-1));
      expect([...new Set(managers)]).toEqual(['fieldManager=epinio']);
    });
  });

  test('a late first probe is held against the time that this Epinio waits', async () => {
    const path = `/apis/apps/v1/namespaces/${site.namespace}/deployments/epinio-server`;
    const setMultiplier = (variable) =>
      stack.cluster.api(
        'PATCH',
        path,
        {
          spec: {
            template: {
              spec: {
                containers: [{ name: 'epinio-server', env: [{ name: 'EPINIO_TIMEOUT_MULTIPLIER', ...variable }] }],
              },
            },
          },
        },
        { 'content-type': 'application/strategic-merge-patch+json' },
      );
    cleanUps.push(() => setMultiplier({ $patch: 'delete' }));
    expect(await verdictOn(SLOW_START)).toMatchObject(blockedFor(/after the 180 seconds that Epinio waits/));
    expect(await verdictOn(SLOW_START, { evidence: 'samples' })).toMatchObject(passesWith(/by default/));
    await setMultiplier({ value: '5' });
    expect(await verdictOn(SLOW_START)).toMatchObject(PASSES);
    await setMultiplier({ value: null, valueFrom: { configMapKeyRef: { name: 'server', key: 'multiplier' } } });
    expect(await verdictOn(SLOW_START)).toMatchObject(passesWith(/by default/));
  });

  test.for([
    ['v1.32.9', blockedFor(/spec.revisionHistoryLimit of the StatefulSet/)],
    ['v1.33.0-eks-1a2b3c', PASSES],
  ])("a StatefulSet's revisionHistoryLimit changes on Kubernetes %s", async ([gitVersion, verdict]) => {
    proxy.intercept = ({ path }) =>
      path === '/version' ? { body: { gitVersion, minor: gitVersion.slice(3, 5) } } : undefined;
    const edits = { 'templates/store.yaml': store('revisionHistoryLimit: 3') };
    expect(await verdictOn(edits, { kubeconfig: planner })).toMatchObject(verdict);
  });

  test("an Ingress under a new name is a risk, until the cluster's webhooks have been asked", async () => {
    const renamed = { 'templates/ingress.yaml': ['metadata:\n  name: ', 'metadata:\n  name: new-'] };
    expect(await verdictOn(renamed, { kubeconfig: planner })).toMatchObject(passesWith(/ingress-nginx's webhook/));
    expect(await verdictOn(renamed)).toMatchObject(PASSES);
  });

  test.for(['cluster', 'dry-run'])('a lookup in a helper excuses no other template, at %s', async (evidence) => {
    const edits = {
      'templates/_lookup.tpl': '{{ define "existing" }}{{ lookup "v1" "Secret" "proof" "login" }}{{ end }}',
      [EXTRA]: 'apiVersion: v1\nkind: ConfigMap\nmetadata: { name: settings }\ndata: { a: b }',
      ...sidecar('env: [{ name: A, valueFrom: { configMapKeyRef: { name: settings, key: typo } } }]'),
    };
    const verdict = await verdictOn(edits, { evidence });
    expect(verdict).toMatchObject(blockedFor(/has no entry typo/));
    expect(verdict).toMatchObject(blockedFor(/under one name/));
  });

  test('a Secret that this level may not read is a risk', async () => {
    const edits = sidecar('envFrom: [{ secretRef: { name: shared } }]');
    expect(await verdictOn(edits, { kubeconfig: planner })).toMatchObject(
      passesWith(/Secret shared.*unless it exists/),
    );
    expect(await verdictOn(edits)).toMatchObject(blockedFor(/Secret shared, which does not exist/));
  });

  test("status says that a deploy breaks when a quota has no room for Helm's next release", async () => {
    const hard = { secrets: '4' };
    const quota = { metadata: { name: 'few' }, spec: { hard }, status: { hard, used: hard } };
    await given('/api/v1/namespaces/proof/resourcequotas', quota);
    for (const kubeconfig of [site.kubeconfig, planner]) {
      const { apps } = await status(['good'], { ...site.options, kubeconfig, helm: tools.helm3 }, testRuntime());
      expect(apps).toMatchObject([{ nextDeploy: 'breaks' }]);
      expect(JSON.stringify(apps)).toContain("Helm's next release");
    }
  });

  test('in text, another service account is a risk, and the log names no object that a chart asks for', async () => {
    await given('/api/v1/namespaces/proof/serviceaccounts', { metadata: { name: 'runner' } });
    const { dir } = await change(inPod('serviceAccountName: runner'));
    const args = ['plan', '--in-use', 'update', '--verbose', ...site.args];
    const { stdout, stderr } = await chartsync(args, { cwd: dir, helm: tools.helm3 });
    expect(stdout).toMatch(/^ +risk: the Pods of the Deployment \S+ run as another service account/m);
    expect(stderr).toContain('/api/v1/namespaces/*/serviceaccounts/*');
  });
});
