import { groupBy } from '../model/records.ts';
import { type KubeObject, keyOf } from '../render/manifest.ts';

/** One object before and after the change. A side is absent where it is added or removed. */
export interface Pair {
  before?: KubeObject;
  after?: KubeObject;
  /** Whether the cluster sees one object that is updated. Otherwise one is deleted, or created, or both. */
  isUpdate: boolean;
}

/** An object that was renamed is paired too, so that its diff stays short. */
export function pairUp(before: readonly KubeObject[], after: readonly KubeObject[], namespace: string): Pair[] {
  const unpaired = new Set(before);
  const partners = new Map<KubeObject, KubeObject>();
  const identity = (object: KubeObject) => `${object.isHook} ${keyOf(object, namespace)}`;
  const likeness = ({ kind, source }: KubeObject) => `${kind} ${source}`;
  for (const key of [identity, likeness]) {
    const candidates = groupBy(unpaired, key);
    for (const object of after.filter((each) => !partners.has(each))) {
      const partner = candidates.get(key(object))?.shift();
      if (!partner) continue;
      partners.set(object, partner);
      unpaired.delete(partner);
    }
  }
  const pairOf = (object: KubeObject): Pair => {
    const partner = partners.get(object);
    const isUpdate = partner !== undefined && !object.isHook && identity(partner) === identity(object);
    return { before: partner, after: object, isUpdate };
  };
  return [...after.map(pairOf), ...[...unpaired].map((object) => ({ before: object, isUpdate: false }))];
}
