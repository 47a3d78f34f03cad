import { at, listAt, textAt } from '../../lib/data.ts';
import type { FieldPath, KubeObject } from '../../render/manifest.ts';
import { isEmptySelector, selects, type Workload, workloadsOf } from '../../render/workload.ts';
import { type Finding, finding } from '../finding.ts';

const HOSTNAME = 'kubernetes.io/hostname';
const ZONE = 'topology.kubernetes.io/zone';

const isSoft = (constraint: unknown) => at(constraint, 'whenUnsatisfiable') === 'ScheduleAnyway';

function* checkConstraint(constraint: unknown, path: FieldPath, { object, labels }: Workload): Iterable<Finding> {
  if (isSoft(constraint) && at(constraint, 'minDomains') !== undefined) {
    const message = {
      fact: 'a spread has minDomains with ScheduleAnyway',
      advice: 'drop minDomains, or use DoNotSchedule',
    };
    yield finding('spread-min-domains', object, message, [...path, 'minDomains']);
  }
  const maxSkew = at(constraint, 'maxSkew');
  if (!Number.isInteger(maxSkew) || Number(maxSkew) < 1) {
    const message = { fact: "a spread's maxSkew is not a whole number of at least 1", advice: 'make it one' };
    yield finding('spread-max-skew', object, message, [...path, 'maxSkew']);
  }
  const selector = at(constraint, 'labelSelector');
  if (isEmptySelector(selector) || !selects(selector, labels)) {
    const fact = isEmptySelector(selector) ? 'is missing or empty' : 'does not match the Pod';
    const message = { fact: `a spread's labelSelector ${fact}`, advice: "use the controller's selector" };
    yield finding('spread-selector', object, message, [...path, 'labelSelector']);
  }
  // A Deployment that removes its old Pods first has none to be blocked by.
  const rolls = object.kind === 'Deployment' && at(object.body, 'spec', 'strategy', 'type') !== 'Recreate';
  if (rolls && !isSoft(constraint) && listAt(constraint, 'matchLabelKeys').length === 0) {
    const message = {
      fact: 'a hard spread can deadlock a rolling update',
      advice: 'add matchLabelKeys: [pod-template-hash]',
    };
    yield finding('spread-rollout', object, message, [...path, 'whenUnsatisfiable']);
  }
}

export function* checkSpread(objects: readonly KubeObject[]): Iterable<Finding> {
  for (const workload of workloadsOf(objects)) {
    const constraints = listAt(workload.pod, 'spec', 'topologySpreadConstraints');
    const path = [...workload.podPath, 'spec', 'topologySpreadConstraints'];
    for (const [index, each] of constraints.entries()) yield* checkConstraint(each, [...path, index], workload);
    // Soft constraints are scored together, and a node that lacks one's label is left out for all of them.
    const soft = constraints.filter(isSoft).map((constraint) => textAt(constraint, 'topologyKey'));
    if (soft.includes(ZONE) && soft.includes(HOSTNAME)) {
      const message = {
        fact: 'a soft zone spread cancels the hostname spread on nodes with no zone label',
        advice: 'drop it if they lack one',
      };
      yield finding('spread-zone', workload.object, message, path);
    }
  }
}
