// A quota can have room for each new object alone, and not for all that the apps of its namespace get.
import { groupBy } from '../model/records.ts';
import { type Fault, type QuotaShare, quotaFault } from './checks/attempt.ts';

export interface Shortage extends Fault {
  /** The same for the same entry of the same quota. */
  quotaKey: string;
}

const keyOf = ({ namespace, quota, entry }: QuotaShare) => `${namespace}/${quota}/${entry}`;

/** Takes the shares of all apps. Gives a function that finds what one app runs into if it deploys last. */
export function sharedQuotas(all: readonly QuotaShare[]): (own: readonly QuotaShare[]) => Shortage[] {
  const totals = new Map(
    [...groupBy(all, keyOf)].map(([key, shares]) => [
      key,
      shares.reduce((sum, { lasting }) => sum + Math.max(0, lasting), 0),
    ]),
  );
  const isExceeded = (share: QuotaShare) =>
    share.lasting > 0 && (totals.get(keyOf(share)) ?? 0) - share.lasting + share.peak > share.room;
  return (own) =>
    own.filter(isExceeded).map((share) => {
      const { quota, entry } = share;
      const fact = `what the apps of its namespace get exceeds ${entry} of the ResourceQuota ${quota}, taken together`;
      return { ...quotaFault(fact), quotaKey: keyOf(share) };
    });
}
