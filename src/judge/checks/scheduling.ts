// Pods that no node of the cluster could take, however empty it were. No dry run reaches the scheduler.
import { isDeepStrictEqual } from 'node:util';
import { amountOf } from '../../kube/objects.ts';
import { hasLabels, selects, type Workload } from '../../kube/workload.ts';
import { at, type Data, listAt, mapAt, textAt } from '../../lib/data.ts';
import type { Fault } from '../../model/finding.ts';
import { fault, risk } from '../../model/finding.ts';
import type { Attempt, Found } from './check.ts';
import { TOLERANCE, usageOf } from './quota.ts';
import type { Rollout } from './rollout-shape.ts';
import type { SharedReads } from './shared-reads.ts';

const REQUIRED = 'requiredDuringSchedulingIgnoredDuringExecution';
/** The APIs of programs that add the nodes which a Pod waits for. */
const AUTOSCALERS = /^(karpenter\.sh|autoscaling\.x-k8s\.io|auto\.gke\.io|cluster\.x-k8s\.io)\//;
/** Kubernetes sets these while a node starts, is drained or is short of something. */
const PASSING_TAINT = /^node\.(cloudprovider\.)?kubernetes\.io\//;

const labelsOf = (node: Data) => mapAt(node, 'metadata', 'labels');

function demandsOf({ pod, containers, labels }: Workload) {
  const spec = at(pod, 'spec');
  const resources = containers.flatMap((container) => Object.values(mapAt(container, 'resources')));
  const names = [...new Set(resources.flatMap((amounts) => Object.keys(mapAt(amounts))))].sort();
  const apart = listAt(spec, 'affinity', 'podAntiAffinity', REQUIRED).filter(
    (term) =>
      at(term, 'labelSelector') &&
      selects(at(term, 'labelSelector'), labels) &&
      !at(term, 'matchLabelKeys') &&
      !at(term, 'mismatchLabelKeys'),
  );
  return {
    selector: mapAt(spec, 'nodeSelector'),
    terms: listAt(spec, 'affinity', 'nodeAffinity', REQUIRED, 'nodeSelectorTerms'),
    spreadOver: listAt(spec, 'topologySpreadConstraints')
      .filter((constraint) => textAt(constraint, 'whenUnsatisfiable') === 'DoNotSchedule')
      .map((constraint) => textAt(constraint, 'topologyKey')),
    requests: names.map((name) => [name, usageOf(pod, `requests.${name}`)] as const),
    apart,
    tolerations: listAt(spec, 'tolerations'),
    hostPorts: containers
      .flatMap((container) => listAt(container, 'ports'))
      .map((port) => textAt(port, at(spec, 'hostNetwork') === true ? 'containerPort' : 'hostPort'))
      .filter((port) => Number(port) > 0),
  };
}

function isTolerated(taint: unknown, tolerations: readonly unknown[]): boolean {
  if (textAt(taint, 'effect') === 'PreferNoSchedule' || PASSING_TAINT.test(textAt(taint, 'key'))) return true;
  return tolerations.some(
    (each) =>
      ['key', 'effect'].every((field) => ['', textAt(taint, field)].includes(textAt(each, field))) &&
      (textAt(each, 'operator') === 'Exists' || textAt(each, 'value') === textAt(taint, 'value')),
  );
}

/** How many of the Pods an empty node has room for. */
function roomIn(node: Data, requests: readonly (readonly [string, number])[]): number {
  const shares = requests
    .filter(([name, amount]) => name !== 'ephemeral-storage' && amount > 0)
    .map(([name, amount]) => amountOf(at(node, 'status', 'allocatable', name)) / amount);
  return Math.floor(Math.min(...shares) * TOLERANCE);
}

function obstacleIn(nodes: readonly Data[], rollout: Rollout): string | undefined {
  const { selector, terms, spreadOver, requests, apart, tolerations, hostPorts } = demandsOf(rollout.workload);
  const mayMatch = (term: unknown, node: Data) =>
    /"(Gt|Lt)"/.test(JSON.stringify(term)) || selects(term, labelsOf(node));
  const labelled = nodes
    .filter((node) => hasLabels(labelsOf(node), selector) && spreadOver.every((key) => key in labelsOf(node)))
    .filter((node) => terms.length === 0 || terms.some((term) => mayMatch(term, node)));
  if (labelled.length === 0) return 'no node has the labels that they ask for';
  const open = labelled.filter((node) =>
    listAt(node, 'spec', 'taints').every((taint) => isTolerated(taint, tolerations)),
  );
  if (open.length === 0) return 'each node that they could run on has a taint that they do not tolerate';
  const large = open.filter((node) => roomIn(node, requests) > 0);
  if (large.length === 0) return 'no node is large enough for their requests';
  if (large.reduce((sum, node) => sum + roomIn(node, requests), 0) < rollout.needed) {
    return 'the nodes together are too small for their requests';
  }
  if (hostPorts.length > 0 && large.length < rollout.needed) return 'their host port needs more nodes than there are';
  const isCrowded = apart.some((term) => {
    const domains = large.map((node) => textAt(labelsOf(node), textAt(term, 'topologyKey')));
    const repelsOld = rollout.old && selects(at(term, 'labelSelector'), rollout.old.labels);
    const pods = rollout.needed + (repelsOld ? rollout.oldPodsBeside(rollout.needed) : 0);
    return !domains.includes('') && new Set(domains).size < pods;
  });
  return isCrowded ? 'their anti-affinity needs more nodes or zones than there are' : undefined;
}

/** Only demands that are new are looked at, since the deployed Pods have found their nodes. */
export async function checkScheduling(
  rollout: Rollout,
  attempt: Attempt,
  reads: SharedReads,
  found: Found[],
): Promise<Fault[]> {
  const { workload, old } = rollout;
  const demands = demandsOf(workload);
  const isModest = Object.values(demands).every((demand) => Object.keys(demand).length === 0);
  const isKnown = old ? isDeepStrictEqual(demands, demandsOf(old)) : isModest;
  if (isKnown || workload.object.kind === 'DaemonSet') return [];
  const { value: nodes = [] } = await reads.list({ apiVersion: 'v1', plural: 'nodes' });
  const obstacle = nodes.length > 0 ? obstacleIn(nodes, rollout) : undefined;
  if (!obstacle) return [];
  const fact = `the Pods of the ${attempt.redactor.name(workload.object)} cannot be scheduled: ${obstacle}`;
  if (!attempt.evidence?.facts.kinds.some(({ apiVersion }) => AUTOSCALERS.test(apiVersion))) {
    return [fault('pod-unschedulable', obstacle, fact, 'add such a node, or ask for less')];
  }
  found.push(risk(`unless the cluster adds a node, ${fact}`));
  return [];
}
