// Pods that no node of the cluster could take, however empty it were. No dry run reaches the scheduler.
import { isDeepStrictEqual } from 'node:util';
import { parseQuantity } from '../../kube/objects.ts';
import { findWorkloads, hasLabels, selects, type Workload, type WorkloadRollout } from '../../kube/workload.ts';
import { at, type Data, listAt, mapAt, textAt } from '../../lib/data.ts';
import { type Finding, fault, risk } from '../../model/finding.ts';
import { podUsage, TOLERANCE } from './admission.ts';
import { type Attempt, identify, namespaceOf, readList } from './check.ts';

const REQUIRED = 'requiredDuringSchedulingIgnoredDuringExecution';
/** The APIs of programs that add the nodes which a Pod waits for. */
const AUTOSCALERS = /^(karpenter\.sh|autoscaling\.x-k8s\.io|auto\.gke\.io|cluster\.x-k8s\.io)\//;
/** These distributions give a provider's ID also to machines that nothing manages. */
const NO_PROVIDER = /^((k3s|rke2|kind):|$)/;
const MANAGED_NODE = /^(eks\.amazonaws\.com|cloud\.google\.com|kubernetes\.azure\.com|cluster\.x-k8s\.io)\//;
/** Kubernetes sets these while a node starts, is drained or is short of something. */
const TRANSIENT_TAINT = /^node\.(cloudprovider\.)?kubernetes\.io\//;

const labelsOf = (node: Data) => mapAt(node, 'metadata', 'labels');

/** The Cluster Autoscaler has no API, and a cloud may run it out of sight. It needs nodes that a provider manages. */
function mayAddNodes(nodes: readonly Data[], { evidence }: Attempt): boolean {
  const isManaged = (node: Data) =>
    !NO_PROVIDER.test(textAt(node, 'spec', 'providerID')) ||
    Object.keys({ ...labelsOf(node), ...mapAt(node, 'metadata', 'annotations') }).some((key) => MANAGED_NODE.test(key));
  return (
    nodes.some(isManaged) || (evidence?.facts.kinds.some(({ apiVersion }) => AUTOSCALERS.test(apiVersion)) ?? false)
  );
}

/** What a workload asks of nodes. Without one, what a Pod with no demands asks. */
function readDemands(workload?: Workload) {
  const { pod, containers = [], labels = {} } = workload ?? {};
  const spec = at(pod, 'spec');
  const resources = containers.flatMap((container) => Object.values(mapAt(container, 'resources')));
  const names = [...new Set(resources.flatMap((amounts) => Object.keys(mapAt(amounts))))].sort();
  const countsItself = (term: unknown) => at(term, 'labelSelector') && selects(at(term, 'labelSelector'), labels);
  const spreads = listAt(spec, 'topologySpreadConstraints').filter(
    (each) => at(each, 'whenUnsatisfiable') === 'DoNotSchedule',
  );
  return {
    labels: {
      selector: mapAt(spec, 'nodeSelector'),
      terms: listAt(spec, 'affinity', 'nodeAffinity', REQUIRED, 'nodeSelectorTerms'),
      keys: spreads.map((spread) => textAt(spread, 'topologyKey')),
    },
    tolerations: listAt(spec, 'tolerations'),
    requests: names.map((name) => [name, podUsage(pod, `requests.${name}`)] as const),
    spreads: spreads.filter((spread) => at(spread, 'minDomains') && countsItself(spread)),
    apart: listAt(spec, 'affinity', 'podAntiAffinity', REQUIRED).filter(
      (term) => countsItself(term) && !at(term, 'matchLabelKeys') && !at(term, 'mismatchLabelKeys'),
    ),
    hostPorts: containers
      .flatMap((container) => listAt(container, 'ports'))
      .map((port) => textAt(port, at(spec, 'hostNetwork') === true ? 'containerPort' : 'hostPort'))
      .filter((port) => Number(port) > 0),
  };
}

type Demands = ReturnType<typeof readDemands>;

function hasItsLabels(node: Data, { labels: { selector, terms, keys } }: Demands): boolean {
  const labels = labelsOf(node);
  const mayMatch = (term: unknown) => /"(Gt|Lt)"/.test(JSON.stringify(term)) || selects(term, labels);
  return (
    hasLabels(labels, selector) && keys.every((key) => key in labels) && (terms.length === 0 || terms.some(mayMatch))
  );
}

function isTolerated(node: Data, { tolerations }: Demands): boolean {
  const tolerates = (toleration: unknown, taint: unknown) =>
    ['key', 'effect'].every((field) => ['', textAt(taint, field)].includes(textAt(toleration, field))) &&
    (textAt(toleration, 'operator') === 'Exists' || textAt(toleration, 'value') === textAt(taint, 'value'));
  return listAt(node, 'spec', 'taints')
    .filter((taint) => textAt(taint, 'effect') !== 'PreferNoSchedule' && !TRANSIENT_TAINT.test(textAt(taint, 'key')))
    .every((taint) => tolerations.some((toleration) => tolerates(toleration, taint)));
}

/** How many of the Pods an empty node has room for. */
function roomIn(node: Data, { requests }: Demands): number {
  const shares = requests
    .filter(([name, amount]) => name !== 'ephemeral-storage' && amount > 0)
    .map(([name, amount]) => parseQuantity(at(node, 'status', 'allocatable', name)) / amount);
  return Math.floor(Math.min(...shares) * TOLERANCE);
}

const FILTERS = [
  ['labels', hasItsLabels, 'no node has the labels that they ask for'],
  ['tolerations', isTolerated, 'each node that they could run on has a taint that they do not tolerate'],
  [
    'requests',
    (node: Data, demands: Demands) => roomIn(node, demands) > 0,
    'no node is large enough for their requests',
  ],
] as const;

/** How many Pods each demand leaves room for on `nodes`, and whether the deployed Pods take some of that room. */
function* listPodLimits(
  nodes: readonly Data[],
  { workload, old }: WorkloadRollout,
): Iterable<[string, number, boolean]> {
  const demands = readDemands(workload);
  const countDomains = (term: unknown) => {
    const domains = new Set(nodes.map((node) => textAt(labelsOf(node), textAt(term, 'topologyKey'))));
    return domains.has('') ? Infinity : domains.size;
  };
  if (demands.hostPorts.length > 0) {
    const isHeld = readDemands(old).hostPorts.some((port) => demands.hostPorts.includes(port));
    yield ['their host port needs more nodes than there are', nodes.length, isHeld];
  }
  for (const term of demands.apart) {
    const repelsOld = old !== undefined && selects(at(term, 'labelSelector'), old.labels);
    yield ['their anti-affinity needs more nodes or zones than there are', countDomains(term), repelsOld];
  }
  for (const spread of demands.spreads.filter((each) => countDomains(each) < Number(at(each, 'minDomains')))) {
    const most = countDomains(spread) * Number(at(spread, 'maxSkew'));
    yield ['their spread needs more nodes or zones than there are', most, false];
  }
}

interface Unschedulable {
  cause: string;
  /** Completes "unless …", where the cause is no proof. */
  unless?: string;
}

function whyUnschedulable(all: readonly Data[], rollout: WorkloadRollout, attempt: Attempt): Unschedulable | undefined {
  const demands = readDemands(rollout.workload);
  const running = readDemands(rollout.old ?? findWorkloads(attempt.old).find(({ object }) => !object.isHook));
  let unless = mayAddNodes(all, attempt) ? 'the cluster adds a node' : undefined;
  let nodes = all;
  for (const [demand, fits, cause] of FILTERS) {
    const fitting = nodes.filter((node) => fits(node, demands));
    if (fitting.length > 0) nodes = fitting;
    else if (all.some((node) => fits(node, running))) return { cause, unless };
    else {
      // The deployed Pods have the same problem and run, as on Fargate. So these nodes prove nothing.
      unless ??= 'the cluster places them as it did the deployed Pods';
      if (!isDeepStrictEqual(demands[demand], running[demand])) return { cause, unless };
    }
  }
  const { needed, oldPodsBeside } = rollout;
  if (nodes.reduce((sum, node) => sum + roomIn(node, demands), 0) < needed) {
    return { cause: 'the nodes together are too small for their requests', unless };
  }
  const [tightest] = [...listPodLimits(nodes, rollout)]
    .map(([cause, most, countsOld]) => ({
      cause,
      most,
      spare: most - needed - (countsOld ? oldPodsBeside(needed) : 0),
    }))
    .sort((a, b) => a.spare - b.spare);
  if (tightest && tightest.spare < 0) return { ...tightest, unless };
  // Below the level `releases`, one instance is assumed.
  if (!tightest || attempt.isReal || tightest.most === Infinity) return undefined;
  return { ...tightest, unless: `the app's old and new Pods together are at most ${tightest.most}` };
}

async function checkNodes(
  rollout: WorkloadRollout,
  attempt: Attempt,
  report: (found: Unschedulable) => Finding,
): Promise<Finding[]> {
  const { workload, old } = rollout;
  const shapeOf = (each?: Workload) => [readDemands(each), at(each?.object.body, 'spec', 'strategy')];
  // Only demands that are new are looked at, since the deployed Pods have found their nodes.
  const isKnown = old && rollout.newPods <= rollout.oldPods && isDeepStrictEqual(shapeOf(workload), shapeOf(old));
  const isModest = !old && isDeepStrictEqual(readDemands(workload), readDemands());
  if (isKnown || isModest || workload.object.kind === 'DaemonSet') return [];
  const nodes = await readList(attempt, 'Node');
  if (nodes.gap) return [nodes.gap];
  // In a cluster with no node at all, the change is not to blame.
  const found = nodes.value.length > 0 ? whyUnschedulable(nodes.value, rollout, attempt) : undefined;
  return found ? [report(found)] : [];
}

async function checkNeighbours(
  { workload, old }: WorkloadRollout,
  attempt: Attempt,
  report: (found: Unschedulable) => Finding,
) {
  const listAffinityTerms = (each?: Workload) => listAt(each?.pod, 'spec', 'affinity', 'podAffinity', REQUIRED);
  const unmet = listAffinityTerms(workload)
    .filter((term) => !listAffinityTerms(old).some((known) => isDeepStrictEqual(known, term)))
    .filter((term) => !findWorkloads(attempt.objects).some(({ labels }) => selects(at(term, 'labelSelector'), labels)));
  if (unmet.length === 0) return [];
  const unseen = report({ cause: 'their affinity asks for other Pods', unless: 'those run' });
  if (unmet.some((term) => at(term, 'namespaces') || at(term, 'namespaceSelector'))) return [unseen];
  const pods = await readList(attempt, 'Pod', namespaceOf(workload.object, attempt));
  if (pods.gap) return [pods.gap, unseen];
  const isMet = (term: unknown) => pods.value.some((pod) => selects(at(term, 'labelSelector'), labelsOf(pod)));
  return unmet.every(isMet) ? [] : [report({ cause: 'their affinity asks for Pods that do not exist' })];
}

export async function checkScheduling(rollout: WorkloadRollout, attempt: Attempt): Promise<Finding[]> {
  const { object } = rollout.workload;
  function report({ cause, unless }: Unschedulable): Finding {
    const fact = `the Pods of the ${attempt.redactor.name(object)} cannot be scheduled: ${cause}`;
    if (unless) return risk(`unless ${unless}, ${fact}`);
    return fault(
      'pod-unschedulable',
      `${identify(object, attempt)} ${cause}`,
      fact,
      'add what they need, or ask for less',
    );
  }
  return [...(await checkNodes(rollout, attempt, report)), ...(await checkNeighbours(rollout, attempt, report))];
}
