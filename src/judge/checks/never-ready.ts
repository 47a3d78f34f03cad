// Pods that the API server accepts, and that a kubelet never reports as ready. No dry run reaches a kubelet.

import type { KubeObject } from '../../kube/objects.ts';
import { claimsOf, type Workload } from '../../kube/workload.ts';
import { at, listAt, mapAt, textAt } from '../../lib/data.ts';
import type { Fault } from '../../model/finding.ts';
import { fault } from '../../model/finding.ts';
import type { Attempt } from './check.ts';
import { isClaim } from './losses.ts';
import type { Rollout } from './rollout-shape.ts';

/** Unless the installation sets a multiplier. */
const EPINIO_WAIT_SECONDS = 180;
const PATH_PART = '[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*';
const IMAGE = new RegExp(
  `^(?:(?:[\\w.-]+|\\[[\\da-fA-F:]+\\])(?::\\d+)?/)?${PATH_PART}(?:/${PATH_PART})*(?::\\w[\\w.-]{0,127})?(?:@[\\w+.-]+:[\\da-fA-F]{32,})?$`,
);

/** Each completes "the Pods of the Deployment (…) never become ready: …", and has its way out. */
function* obstaclesOf({ pod, containers }: Workload): Iterable<[string, string]> {
  for (const container of containers) {
    const image = textAt(container, 'image');
    if (image && !IMAGE.test(image)) yield ['the name of an image is not valid', 'check its tag and its spelling'];
    const user = { ...mapAt(pod, 'spec', 'securityContext'), ...mapAt(container, 'securityContext') };
    if (user.runAsNonRoot === true && user.runAsUser === 0) {
      yield ['runAsNonRoot forbids runAsUser 0', 'use another user, or remove runAsNonRoot'];
    }
    const ports = listAt(container, 'ports').map((port) => textAt(port, 'name'));
    for (const probe of [at(container, 'readinessProbe'), at(container, 'startupProbe')]) {
      const port = textAt(probe, 'httpGet', 'port') || textAt(probe, 'tcpSocket', 'port');
      if (/[a-z]/.test(port) && !ports.includes(port)) {
        yield ['a probe names no port of its container', 'name the port, or use its number'];
      }
      if (Number(at(probe, 'initialDelaySeconds')) >= EPINIO_WAIT_SECONDS) {
        yield [
          'the first probe comes after the three minutes that Epinio waits by default',
          'lower initialDelaySeconds',
        ];
      }
    }
  }
}

function sharesSingleClaim({ workload, old, needed, oldPodsBeside }: Rollout, objects: readonly KubeObject[]): boolean {
  return objects
    .filter((object) => isClaim(object) && claimsOf(workload.pod.spec).includes(object.name))
    .filter(({ body }) => listAt(body, 'spec', 'accessModes').includes('ReadWriteOncePod'))
    .some(({ name }) => needed + (old && claimsOf(old.pod.spec).includes(name) ? oldPodsBeside(1) : 0) > 1);
}

/** What the deployed Pods have too is left out, since this cluster evidently copes with it. */
export function neverReady(rollout: Rollout, { objects, redactor }: Attempt): Fault[] {
  const known = new Map(rollout.old && obstaclesOf(rollout.old));
  const obstacles = [...new Map(obstaclesOf(rollout.workload))].filter(([obstacle]) => !known.has(obstacle));
  if (sharesSingleClaim(rollout, objects)) {
    obstacles.push(['several need a claim that is ReadWriteOncePod', 'use another access mode, or Recreate']);
  }
  return obstacles.map(([obstacle, wayOut]) => {
    const fact = `the Pods of the ${redactor.name(rollout.workload.object)} never become ready: ${obstacle}`;
    return fault('never-ready', obstacle, fact, wayOut);
  });
}
