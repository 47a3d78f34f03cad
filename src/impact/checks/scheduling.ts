// Pods that no node of the cluster could take, however empty it were. No dry run reaches the scheduler.
import { isDeepStrictEqual } from 'node:util';
import { at, type Data, listAt, mapAt, textAt } from '../../lib/data.ts';
import { hasLabels, selects, type Workload } from '../../render/workload.ts';
import { amountOf } from '../../validate/quantity.ts';
import { type Attempt, type Fault, type Findings, fault } from './attempt.ts';
import { usageOf } from './quota.ts';
import type { Rollout } from './rollout-shape.ts';
import type { SharedReads } from './shared-reads.ts';

const REQUIRED = 'requiredDuringSchedulingIgnoredDuringExecution';
/** The APIs of programs that add the nodes which a Pod waits for. */
const AUTOSCALERS = /^(karpenter\.sh|autoscaling\.x-k8s\.io|auto\.gke\.io|cluster\.x-k8s\.io)\//;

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
  };
}

function obstacleIn(nodes: readonly Data[], rollout: Rollout): string | undefined {
  const { selector, terms, spreadOver, requests, apart } = demandsOf(rollout.workload);
  const mayMatch = (term: unknown, node: Data) =>
    /"(Gt|Lt)"/.test(JSON.stringify(term)) || selects(term, labelsOf(node));
  const labelled = nodes
    .filter((node) => hasLabels(labelsOf(node), selector) && spreadOver.every((key) => key in labelsOf(node)))
    .filter((node) => terms.length === 0 || terms.some((term) => mayMatch(term, node)));
  if (labelled.length === 0) return 'no node has the labels that they ask for';
  const large = labelled.filter((node) =>
    requests.every(
      ([name, amount]) => name === 'ephemeral-storage' || amount <= amountOf(at(node, 'status', 'allocatable', name)),
    ),
  );
  if (large.length === 0) return 'no node is large enough for their requests';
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
  found: Findings,
): Promise<Fault[]> {
  const { workload, old } = rollout;
  const demands = demandsOf(workload);
  const isModest = Object.values(demands).every((demand) => Object.keys(demand).length === 0);
  if (isModest || workload.object.kind === 'DaemonSet' || (old && isDeepStrictEqual(demands, demandsOf(old))))
    return [];
  const { value: nodes = [] } = await reads.list({ apiVersion: 'v1', plural: 'nodes' });
  const obstacle = nodes.length > 0 ? obstacleIn(nodes, rollout) : undefined;
  if (!obstacle) return [];
  const fact = `the Pods of the ${attempt.redactor.name(workload.object)} cannot be scheduled: ${obstacle}`;
  if (!attempt.evidence?.facts.kinds.some(({ apiVersion }) => AUTOSCALERS.test(apiVersion))) {
    return [fault('pod-unschedulable', obstacle, fact, 'add such a node, or ask for less')];
  }
  found.notes.push(`unless the cluster adds a node, ${fact}`);
  return [];
}
