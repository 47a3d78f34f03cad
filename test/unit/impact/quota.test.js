import { expect, test } from 'vitest';
import { podShares } from '../../../src/judge/checks/admission.ts';
import { rolloutsIn } from '../../../src/judge/checks/pods.ts';
import { kubeObject } from '../../../src/kube/objects.ts';

function controller(kind, replicas, cpu, strategy) {
  const template = { spec: { containers: [{ name: 'main', resources: { requests: { cpu } } }] } };
  return kubeObject(
    { apiVersion: 'apps/v1', kind, metadata: { name: 'a' }, spec: { replicas, strategy, template } },
    '',
  );
}

const RECREATE = { type: 'Recreate' };
const NO_SURGE = { rollingUpdate: { maxSurge: 0, maxUnavailable: 1 } };

// Three Pods of 100m run, and other apps use 200m.
test.for([
  ['a rolling update needs room for one more Pod', 'Deployment', undefined, '100m', '500m', true],
  ['which is enough', 'Deployment', undefined, '100m', '600m', false],
  ['Recreate needs none', 'Deployment', RECREATE, '100m', '500m', false],
  ['nor does an update without surge', 'Deployment', NO_SURGE, '100m', '500m', false],
  ['nor a StatefulSet', 'StatefulSet', undefined, '100m', '500m', false],
  ['one larger Pod fits, and three do not', 'Deployment', undefined, '300m', '1', true],
  ['with Recreate neither', 'Deployment', RECREATE, '300m', '1', true],
])('%s', ([, kind, strategy, cpu, hard, isExceeded]) => {
  const [old, next] = [controller(kind, 3, '100m'), controller(kind, 3, cpu, strategy)];
  const [rollout] = rolloutsIn({ old: [old], objects: [next], release: { namespace: 'a', isUpgrade: true } });
  const quota = { status: { hard: { 'requests.cpu': hard, pods: '9' }, used: { 'requests.cpu': '500m', pods: '5' } } };
  const exceeded = podShares([quota], rollout, rollout.workload.pod).filter(({ peak, room }) => peak > room);
  expect(exceeded.map(({ entry }) => entry)).toEqual(isExceeded ? ['requests.cpu'] : []);
});
