import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { epinioValues, libraryUser, renderChart, webChart } from '../support/example-charts.js';
import { needs, startCluster, tools, waitFor } from '../support/index.js';
import { helms } from '../support/size.js';

const SOFT = 'ScheduleAnyway';
const HARD = 'DoNotSchedule';
const LABELS = { app: 'shop', tier: '1' };
const labelSelector = { matchLabels: LABELS };

const preset = (topologyKey) => (whenUnsatisfiable, more) => ({
  topologyKey,
  whenUnsatisfiable,
  maxSkew: 1,
  labelSelector,
  matchLabelKeys: ['pod-template-hash'],
  ...more,
});
const hostname = preset('kubernetes.io/hostname');
const zone = preset('topology.kubernetes.io/zone');
const constraints = (...list) => ({ topologySpreadConstraints: list });

const input = (component, global) => ({ component, selectorLabels: LABELS, ...(global && { global }) });
const spread = (own, shared) => input({ spread: own }, shared && { scheduling: { spread: shared } });
const ON = { enabled: true, hostname: SOFT };
const ALL = { enabled: true, hostname: HARD, zone: HARD, maxSkew: 3, minDomains: 2, nodeTaintsPolicy: 'Honor' };
const FROM_ALL = { maxSkew: 3, minDomains: 2, nodeTaintsPolicy: 'Honor' };
const both = (more) => constraints(hostname(HARD, more), zone(HARD, more));
const RACK = { topologyKey: 'example.com/rack', whenUnsatisfiable: SOFT, maxSkew: 2 };
const OWN_SELECTOR = { matchExpressions: [{ key: 'app', operator: 'Exists' }] };
const PLACEMENT = {
  nodeSelector: { disk: 'ssd' },
  affinity: {
    podAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [{ topologyKey: 'rack', labelSelector }] },
  },
  tolerations: [{ key: 'dedicated', operator: 'Exists' }],
};

/** The title, the input, the Pod's fields, and the helper if it is not `scheduling`. */
const RENDERED = [
  ['a values map gives three fields', { ...PLACEMENT, replicas: 2 }, PLACEMENT],
  ['a values map never spreads', { spread: ON, ...constraints(RACK) }, {}],
  ['a values map may have a key called component', { component: 'db', ...PLACEMENT }, PLACEMENT],
  ['empty fields are left out', { nodeSelector: {}, affinity: {}, tolerations: [] }, {}],
  ['no input gives nothing', null, {}],
  ['a dict gives all four', input({ ...PLACEMENT, spread: ON }), { ...PLACEMENT, ...constraints(hostname(SOFT)) }],
  ['a dict with no spread gives three', input(PLACEMENT), PLACEMENT],
  [
    'the constraints can be had alone',
    input({ ...PLACEMENT, spread: ON }),
    constraints(hostname(SOFT)),
    'topologySpreadConstraints',
  ],
  ['labels may be YAML', { ...spread(ON), selectorLabels: 'app: shop\ntier: "1"\n' }, constraints(hostname(SOFT))],
  ['the component may be null', input(null, { scheduling: { spread: ON } }), constraints(hostname(SOFT))],

  [
    'a raw list replaces the preset',
    input({ spread: ALL, ...constraints(RACK) }),
    constraints({ ...RACK, labelSelector }),
  ],
  ['a raw list needs no preset', input(constraints(RACK)), constraints({ ...RACK, labelSelector })],
  [
    'a raw entry keeps its own selector',
    input(constraints({ ...RACK, labelSelector: OWN_SELECTOR }, { ...RACK, whenUnsatisfiable: HARD })),
    constraints({ ...RACK, labelSelector: OWN_SELECTOR }, { ...RACK, whenUnsatisfiable: HARD, labelSelector }),
  ],
  ['an empty raw list gives way', input({ spread: ON, ...constraints() }), constraints(hostname(SOFT))],

  ['the preset is off by default', spread({ hostname: HARD, zone: SOFT }), {}],
  ['both topologies are off by default', spread({ enabled: true }), {}],
  ['hostname, hard', spread({ enabled: true, hostname: HARD }), constraints(hostname(HARD))],
  ['zone, soft', spread({ enabled: true, zone: SOFT }), constraints(zone(SOFT))],
  ['zone, hard', spread({ enabled: true, zone: HARD }), constraints(zone(HARD))],
  ['each field reaches both constraints', spread(ALL), both(FROM_ALL)],
  ['a large maxSkew stays an integer', spread({ ...ON, maxSkew: 2e6 }), constraints(hostname(SOFT, { maxSkew: 2e6 }))],
  ['a soft spread has no minDomains', spread({ ...ON, minDomains: 2 }), constraints(hostname(SOFT))],
  [
    'the autoscaled preset',
    spread({}, { enabled: true, hostname: HARD, zone: SOFT, maxSkew: 1, minDomains: 2, nodeTaintsPolicy: 'Honor' }),
    constraints(
      hostname(HARD, { minDomains: 2, nodeTaintsPolicy: 'Honor' }),
      zone(SOFT, { nodeTaintsPolicy: 'Honor' }),
    ),
  ],

  ['global fills every field', spread({}, ALL), both(FROM_ALL)],
  ['enabled: false wins', spread({ enabled: false }, ALL), {}],
  ['enabled: true wins', spread({ enabled: true }, { ...ALL, enabled: false }), both(FROM_ALL)],
  ['hostname: "" wins', spread({ hostname: '' }, ALL), constraints(zone(HARD, FROM_ALL))],
  ['zone: "" wins', spread({ zone: '' }, ALL), constraints(hostname(HARD, FROM_ALL))],
  ['maxSkew wins', spread({ maxSkew: 1 }, ALL), both({ ...FROM_ALL, maxSkew: 1 })],
  ['minDomains: 0 wins', spread({ minDomains: 0 }, ALL), both({ maxSkew: 3, nodeTaintsPolicy: 'Honor' })],
  ['nodeTaintsPolicy: "" wins', spread({ nodeTaintsPolicy: '' }, ALL), both({ maxSkew: 3, minDomains: 2 })],
  ['Ignore wins', spread({ nodeTaintsPolicy: 'Ignore' }, ALL), both({ ...FROM_ALL, nodeTaintsPolicy: 'Ignore' })],
  ['null is not set', spread({ enabled: null, zone: null, maxSkew: null }, ALL), both(FROM_ALL)],
  ['other global keys are not read', input({}, { scheduling: PLACEMENT }), {}],
];

const TOPOLOGY = 'must be ScheduleAnyway, DoNotSchedule or "", not';
const NO_LABELS = "selectorLabels must be the Deployment's matchLabels";
const REFUSED = [
  [spread({ maxskew: 1 }), 'a field of spread must be one of enabled, hostname, maxSkew, minDomains, nodeTaintsPolicy'],
  [spread({}, { region: SOFT }), 'a field of global.scheduling.spread must be one of'],
  [spread(true), 'spread must be a map, not true'],
  [spread({ enabled: 'true' }), 'spread.enabled must be true or false, not "true"'],
  [spread({ ...ON, hostname: 'Always' }), `spread.hostname ${TOPOLOGY} "Always"`],
  [spread({ ...ON, zone: false }), `spread.zone ${TOPOLOGY} false`],
  [spread({ ...ON, maxSkew: 0 }), 'spread.maxSkew must be an integer from 1 to 2147483647, not 0'],
  [spread({ ...ON, maxSkew: 1.5 }), 'spread.maxSkew must be an integer from 1 to 2147483647, not 1.5'],
  [spread({ ...ON, maxSkew: '2' }), 'spread.maxSkew must be an integer from 1 to 2147483647, not "2"'],
  [spread({ ...ON, maxSkew: 2 ** 31 }), 'spread.maxSkew must be an integer from 1 to 2147483647, not 2147483648'],
  [spread({ ...ON, minDomains: -1 }), 'spread.minDomains must be an integer from 0 to 2147483647, not -1'],
  [spread({ ...ON, minDomains: 2.5 }), 'spread.minDomains must be an integer from 0 to 2147483647, not 2.5'],
  [spread({ ...ON, nodeTaintsPolicy: 'honor' }), 'spread.nodeTaintsPolicy must be Honor, Ignore or "", not "honor"'],
  [spread({ maxSkew: 1 }, { maxSkew: 0 }), 'global.scheduling.spread.maxSkew must be an integer'],
  [input({ topologySpreadConstraints: {} }), 'topologySpreadConstraints must be a list, not {}'],
  [input(constraints(RACK, 'zone')), 'topologySpreadConstraints[1] must be a map, not "zone"'],
  [{ ...spread(ON), selectorLabels: {} }, NO_LABELS],
  [{ ...spread(ON), selectorLabels: '' }, NO_LABELS],
  [{ ...spread(ON), selectorLabels: 'app=shop' }, NO_LABELS],
  [{ component: { spread: ON } }, NO_LABELS],
];

/** One Deployment for each case. The input is JSON text, since Helm would drop its nulls from the values. */
const TEMPLATE = `{{- range $index, $case := .Values.cases }}
{{- $input := (fromJson $case.json).input }}
{{- $before := toJson $input }}
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: case-{{ $index }} }
spec:
  replicas: 0
  selector: ${JSON.stringify(labelSelector)}
  template:
    metadata: { labels: ${JSON.stringify(LABELS)} }
    spec:
      containers: [{ name: app, image: registry.example.com/app }]
      {{- include (print "app-common." $case.helper) $input | nindent 6 }}
{{- if ne $before (toJson $input) }}{{ fail "the helper changed its input" }}{{ end }}
{{- end }}
`;
const asCase = (given, helper = 'scheduling') => ({ helper, json: JSON.stringify({ input: given }) });

needs(
  'scheduling',
  'helm3',
  'helm4',
)('pod spreading', () => {
  let cluster;
  let chart;
  beforeAll(async () => {
    chart = libraryUser(TEMPLATE);
    cluster = await startCluster({ scheduling: true });
  });
  afterAll(() => cluster?.stop());

  describe.each(helms('helm4'))('on %s', (helm) => {
    let objects;
    beforeAll(async () => {
      const cases = RENDERED.map(([, given, , helper]) => asCase(given, helper));
      objects = await renderChart(tools[helm], chart, { cases });
    });

    test.each(RENDERED.map(([title, , expected], index) => [title, expected, index]))(
      '%s',
      async (_, fields, index) => {
        const deployment = objects.find(({ metadata }) => metadata.name === `case-${index}`);
        const { containers, ...rendered } = deployment.spec.template.spec;
        expect(rendered).toEqual(fields);
        const [stored] = await cluster.apply(deployment);
        expect(stored.spec.template.spec).toMatchObject(fields);
      },
    );

    test.each(REFUSED)('refuses %j', async (given, message) => {
      await expect(renderChart(tools[helm], chart, { cases: [asCase(given)] })).rejects.toThrow(
        `app-common.topologySpreadConstraints: ${message}`,
      );
    });
  });

  describe('on the real scheduler', () => {
    function addNode(pool, name, taints) {
      const room = { cpu: '8', memory: '32Gi', pods: '50' };
      return cluster.api('POST', '/api/v1/nodes', {
        metadata: { name, labels: { pool, 'kubernetes.io/hostname': name } },
        spec: { taints },
        status: { capacity: room, allocatable: room },
      });
    }

    /** Two replicas of the example chart. Each test has a pool of nodes and a namespace to itself. */
    async function deploy(pool, chartConfig) {
      const values = epinioValues({ replicaCount: 2 }, { chartConfig, app: { nodeSelector: { pool } } });
      await cluster.createNamespace(pool);
      await cluster.apply(await renderChart(tools.helm4, webChart(), values, pool));
    }

    /** Each Pod's node, or why it has none, once the scheduler has looked at both. */
    function placement(pool) {
      const placeOf = ({ spec, status }) =>
        spec.nodeName ?? status.conditions?.find(({ reason }) => reason === 'Unschedulable')?.message;
      return waitFor(async () => {
        const { items } = await cluster.api('GET', `/api/v1/namespaces/${pool}/pods`);
        const places = items.map(placeOf).filter(Boolean);
        return places.length === 2 && places.sort();
      }, 'two Pods to be scheduled');
    }

    const HELD_BACK = expect.stringContaining("didn't match pod topology spread constraints");

    test('minDomains: 2 leaves a replica Pending until a second node exists', async () => {
      await addNode('grows', 'grows-1');
      await deploy('grows', { spreadHostname: HARD, spreadMinDomains: '2' });
      await expect.poll(() => placement('grows')).toEqual([HELD_BACK, 'grows-1']);
      await addNode('grows', 'grows-2');
      await expect.poll(() => placement('grows')).toEqual(['grows-1', 'grows-2']);
    });

    test.each([
      ['soft', 'the soft default', {}],
      ['hard', 'a hard spread without minDomains', { spreadHostname: HARD }],
    ])('%s: one node takes both replicas under %s', async (pool, _, chartConfig) => {
      await addNode(pool, pool);
      await deploy(pool, chartConfig);
      await expect.poll(() => placement(pool)).toEqual([pool, pool]);
    });

    test.each([
      ['Honor', 'does not count', ['honor', 'honor']],
      ['Ignore', 'counts', [HELD_BACK, 'ignore']],
    ])('nodeTaintsPolicy: %s %s a tainted node', async (policy, _, expected) => {
      const pool = policy.toLowerCase();
      // First, so that a scheduler which knows the usable node knows this one too.
      await addNode(pool, `${pool}-draining`, [{ key: 'example.com/draining', effect: 'NoSchedule' }]);
      await addNode(pool, pool);
      await deploy(pool, { spreadHostname: HARD, spreadNodeTaintsPolicy: policy });
      await expect.poll(() => placement(pool)).toEqual(expected);
    });
  });
});
