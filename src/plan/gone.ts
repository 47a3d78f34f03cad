import type { LiveAppChart } from '../model/appchart.ts';
import type { Decision } from '../model/decision.ts';
import type { Action } from '../model/plan.ts';
import type { PlanContext } from './context.ts';
import { ownsTags } from './gates.ts';
import { sharedTagsBlocker, sharedTagsReason } from './location.ts';

/** The declared AppChart that takes the place of an older version, and whether it will be there. */
interface Successor {
  name: string;
  isBlocked: boolean;
}

function planOne(context: PlanContext, live: LiveAppChart, successor: Successor | undefined): Decision {
  const { name, marks } = live;
  const { usedBy, inUse } = context.use(name);
  const gone = successor ? `superseded by ${successor.name}` : 'gone from the repository';
  const decide = (action: Action, ...reasons: string[]): Decision => ({
    change: { name, action, push: false, reasons, usedBy, source: marks?.source, fields: [], files: [] },
  });
  if (marks && context.observed.unscannedSources.has(marks.source)) {
    return decide(
      'kept',
      `${marks.source} is still there, but is no longer read as a spec or a chart; mend or remove it`,
    );
  }
  if (marks?.keep) return decide('kept', `${gone}, and marked chartsync/keep`);
  if (successor && inUse) return decide('kept', `${gone}, and still ${inUse}`);
  if (!context.policy.prune) return decide('kept', `${gone}; --prune deletes it${inUse ? ' once no app uses it' : ''}`);
  if (successor?.isBlocked) return decide('kept', `${gone}, which is blocked`);
  if (inUse) return decide('blocked', `${gone}, but ${inUse}; move its apps to another chart, or put it back`);
  const hasTags = ownsTags(context, live);
  if (typeof hasTags === 'string') return decide('blocked', `${gone}; ${hasTags}`);
  const blocker = hasTags && sharedTagsBlocker(context, name);
  if (blocker) return decide('blocked', `${gone}; ${blocker}`);
  const shared = hasTags ? sharedTagsReason(context, name) : undefined;
  return {
    ...decide('delete', gone, ...(hasTags ? [shared ?? 'its tags are removed from the registry'] : [])),
    operation: {
      kind: 'remove',
      name,
      knownUsers: [],
      removal: { live, removeTags: hasTags && !shared },
      successor: successor?.name,
    },
  };
}

/** Rule 7: decides about our AppCharts whose source this run scanned, and no longer found them in. */
export function planGone(context: PlanContext, blocked: ReadonlySet<string>): Decision[] {
  const { desired, observed, policy } = context;
  const declared = new Set(desired.appCharts.map(({ name }) => name));
  const successors = new Map(
    desired.appCharts.map(({ name, versionOf }) => [versionOf ?? name, { name, isBlocked: blocked.has(name) }]),
  );
  const decisions = observed.appCharts
    .filter((live) => context.isOurs(live) && !live.untouchable && !declared.has(live.name))
    .filter(({ marks }) => marks?.source && desired.covers(marks.source))
    .map((live) => planOne(context, live, successors.get(live.marks?.versionOf ?? live.name)));

  const deletes = decisions.filter(({ operation }) => operation).length;
  if (deletes <= policy.maxDeletes) return decisions;
  const reasons = [
    `${deletes} AppCharts would be deleted, over the limit of ${policy.maxDeletes}; if that is meant, pass --max-deletes ${deletes}`,
  ];
  return decisions.map(({ change, operation }) => ({
    change: operation ? { ...change, action: 'blocked', reasons } : change,
  }));
}
