// The effect of a change on apps as a plan shows it: apps that change alike form one group.
import { appId } from '../model/appchart.ts';
import type { Impact, ImpactGroup } from '../model/plan.ts';
import type { Reason } from '../model/reason.ts';
import { groupBy } from '../model/records.ts';
import type { Verdict } from '../model/verdict.ts';
import { some } from '../model/wording.ts';

/** Each reason once, with the apps that have it. */
export function byReason(verdicts: readonly Verdict[], reasonsOf: (verdict: Verdict) => readonly Reason[]) {
  const entries = verdicts.flatMap((verdict) =>
    reasonsOf(verdict).map((reason) => ({ reason, id: appId(verdict.app) })),
  );
  return [...groupBy(entries, ({ reason }) => reason.fact).values()].map((members) => ({
    reason: members[0]?.reason as Reason,
    apps: members.map(({ id }) => id),
  }));
}

/** The planner has its own rule for settings, which needs no Helm. */
const isOfSetting = ({ code }: Reason) => code === 'setting-refused';

function gapsOf({ notChecked, breaks, breaksAnyway, diff }: Verdict): Reason[] {
  if ([...breaks, ...breaksAnyway].some(isOfSetting))
    return [{ code: 'not-compared', fact: 'Epinio refuses a setting' }];
  return diff === undefined && breaks.length === 0 ? notChecked : [];
}

export function impactOf(verdicts: readonly Verdict[]): Impact {
  const effects = verdicts.flatMap(({ app, diff, breaks, notes, risks }) => {
    const breaking = breaks.filter((reason) => !isOfSetting(reason)).map(({ fact }) => fact);
    return diff === undefined && breaking.length === 0
      ? []
      : [{ id: appId(app), diff: diff ?? '', breaking, notes, risks }];
  });
  const groups = [...groupBy(effects, ({ diff }) => diff).values()]
    .flatMap((alike) => [...groupBy(alike, ({ breaking, notes }) => JSON.stringify([breaking, notes])).values()])
    .map((members): ImpactGroup => {
      const { diff = '', breaking = [], notes = [], risks = [] } = members[0] ?? {};
      return { apps: members.map(({ id }) => id), diff, breaking, notes, ...(risks.length > 0 && { risks }) };
    })
    .sort((a, b) => Math.sign(b.breaking.length) - Math.sign(a.breaking.length) || b.apps.length - a.apps.length);
  const gaps = byReason(verdicts, gapsOf).map(({ apps, reason }) => `for ${some(apps)}, ${reason.fact}`);
  return gaps.length > 0 ? { groups, notCompared: gaps.join('; ') } : { groups };
}
