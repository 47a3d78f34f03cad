import type { LiveAppChart } from '../model/appchart.ts';
import type { Decision } from '../model/decision.ts';
import { sameOwner } from '../model/owner.ts';
import { reason } from '../model/reason.ts';
import { byText } from '../model/records.ts';
import { some } from '../model/wording.ts';
import { changeOf } from './change.ts';
import type { PlanContext } from './context.ts';

/** The AppCharts which show that this repository wrote the target for another environment. */
function writtenForOthers({ desired, observed, policy }: PlanContext): LiveAppChart[] {
  const owners = [desired.owner ?? '', ...(desired.environmentOwners ?? [])];
  const declared = new Set(desired.appCharts.map(({ name }) => name));
  return observed.appCharts.filter(({ name, marks }) => {
    if (!marks?.environment || [desired.environment, policy.adoptEnv].includes(marks.environment)) return false;
    if (declared.has(name)) return true;
    // Another repository, or a folder with a chartsync.yaml of its own, may call the same target something else.
    const isOwn = owners.some((owner) => sameOwner(owner, marks.owner));
    return isOwn && (desired.environment !== undefined || desired.covers(marks.source));
  });
}

/** On another environment's target, everything is blocked: the credentials are most likely the wrong ones. */
export function blockOtherEnvironment(context: PlanContext): Decision[] | undefined {
  const { appCharts, environment } = context.desired;
  const others = writtenForOthers(context).sort(byText(({ name }) => name));
  const theirs = others[0]?.marks?.environment;
  if (!theirs) return undefined;
  const names = others.filter(({ marks }) => marks?.environment === theirs).map(({ name }) => name);
  const ours = environment ? `is for ${environment}` : 'has no environment';
  const wrong = reason(
    'other-environment',
    `this target was written for the environment ${theirs} (${some(names, 3)}), and this run ${ours}`,
    `check --env and the kubeconfig or address; if ${theirs} was renamed or removed, pass --adopt-env ${theirs}`,
  );
  const subjects =
    appCharts.length > 0 ? appCharts : others.map(({ name, marks }) => ({ name, source: marks?.source }));
  return subjects.map((subject) => ({ change: changeOf(context, subject, 'blocked', [wrong]) }));
}
