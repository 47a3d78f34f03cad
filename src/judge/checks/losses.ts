// Deploys that Helm carries out, and that take the app's Pods or data away.

import { type KubeObject, keyOf, VARIES } from '../../kube/objects.ts';
import type { Pair } from '../../kube/pairs.ts';
import { controllerOf } from '../../kube/workload.ts';
import { listAt, textAt } from '../../lib/data.ts';
import type { Fault } from '../../model/finding.ts';
import { fault } from '../../model/finding.ts';
import type { Redactor } from '../../report/redactor.ts';
import { type Attempt, isKept, MOVE_APPS } from './check.ts';

export const isClaim = ({ group, kind }: KubeObject) => group === '' && kind === 'PersistentVolumeClaim';

function lostController({ pairs, release, redactor }: Attempt): string | undefined {
  const [before, after] = (['before', 'after'] as const).map((side) =>
    controllerOf(
      pairs.flatMap((pair) => pair[side] ?? []),
      release.epinio.imageURL,
    ),
  );
  if (!before) return undefined;
  const identity = keyOf(before, release.namespace);
  // Of several that run the app's image, another may rank first now.
  if (pairs.some((pair) => pair.after && keyOf(pair.after, release.namespace) === identity)) return undefined;
  const controller = `the controller, ${redactor.name(before)},`;
  if (!after) return `${controller} disappears`;
  const change = after.kind === before.kind ? 'gets another name' : `becomes a ${redactor.kind(after)}`;
  return `${controller} ${change}, so Helm deletes it with its Pods`;
}

function claimTemplatesOf(object: KubeObject | undefined): string[] {
  return listAt(object?.body, 'spec', 'volumeClaimTemplates').map((claim) => textAt(claim, 'metadata', 'name'));
}

function lostData({ before, after, isUpdate }: Pair, redactor: Redactor): string | undefined {
  // A hook, or an object that is named anew at each deploy, is never updated.
  if (!before || before.isHook || before.name === VARIES) return undefined;
  const updated = isUpdate ? after : undefined;
  const name = () => redactor.name(after ?? before);
  if (isClaim(before) && !updated && (after || !isKept(before))) {
    return `the ${name()} disappears or gets another name, so the app loses its data`;
  }
  const isLost = claimTemplatesOf(before).some((claim) => !claimTemplatesOf(updated).includes(claim));
  return isLost ? `a volume claim of the ${name()} disappears, so the app loses its data` : undefined;
}

export function losses(attempt: Attempt): Fault[] {
  const controller = lostController(attempt);
  return [
    ...(controller ? [fault('controller-replaced', '', controller, 'keep its kind and its name')] : []),
    ...attempt.pairs.flatMap((pair) => {
      const fact = lostData(pair, attempt.redactor);
      return fact ? [fault('data-lost', pair.before?.name ?? '', fact, MOVE_APPS)] : [];
    }),
  ];
}
