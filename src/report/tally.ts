import type { PendingGroup } from '../model/plan.ts';
import { ACTIONS, type Action, type Plan, writes } from '../model/plan.ts';
import { count } from '../model/wording.ts';

const WORDS: Record<Action, { planned: string; done: string }> = {
  create: { planned: 'to create', done: 'created' },
  update: { planned: 'to update', done: 'updated' },
  replace: { planned: 'to replace', done: 'replaced' },
  delete: { planned: 'to delete', done: 'deleted' },
  kept: { planned: 'kept', done: 'kept' },
  unchanged: { planned: 'unchanged', done: 'unchanged' },
  blocked: { planned: 'blocked', done: 'blocked' },
};

function countChanges({ changes }: Plan): string[] {
  const words = changes.map((change) =>
    writes(change) && change.outcome && change.outcome !== 'done'
      ? change.outcome
      : WORDS[change.action][change.outcome ? 'done' : 'planned'],
  );
  const order = new Set([...ACTIONS.flatMap((action) => Object.values(WORDS[action])), 'failed', 'skipped']);
  return [...order].flatMap((word) => {
    const amount = words.filter((each) => each === word).length;
    return amount > 0 ? [`${amount} ${word}`] : [];
  });
}

function describeChecked(checked: readonly string[], rendered = checked): string {
  const all = count(checked.length, 'AppChart');
  return rendered.length < checked.length ? `${all}, and rendered ${rendered.length || 'none'}` : all;
}

/** One sentence. A run that failed never reads as having nothing to do. */
export function tally(plan: Plan): string {
  const errors = plan.problems.filter(({ severity }) => severity === 'error').length;
  const warnings = plan.problems.length - errors;
  const problems = [errors && count(errors, 'error'), warnings && count(warnings, 'warning')]
    .filter(Boolean)
    .join(', ');
  const withProblems = (text: string) => `${text}${problems && `; ${problems}`}.`;
  if (plan.command === 'check') {
    return plan.checked
      ? `Checked ${describeChecked(plan.checked, plan.rendered)}: ${problems || 'no problems'}.`
      : `Not checked: ${problems}.`;
  }
  if (plan.declined) return 'The plan was not confirmed, so nothing was written.';
  if (errors > 0 && plan.changes.length === 0) return `No plan, and nothing was written: ${problems}.`;
  const counts = countChanges(plan).join(', ');
  const isIdle = errors === 0 && !plan.changes.some((change) => writes(change) || change.action === 'blocked');
  if (isIdle) return withProblems(`Nothing to do${counts && `: ${counts}`}`);
  return withProblems(`${plan.changes.some(({ outcome }) => outcome) ? 'Result' : 'Plan'}: ${counts}`);
}

export function behindLine({ appsBehind }: Plan): string[] {
  if (!appsBehind) return [];
  const apps = `${appsBehind.isExact ? '' : 'At least '}${count(appsBehind.count, 'app')}`;
  return [
    `${apps} ${appsBehind.count === 1 ? 'is' : 'are'} behind; see chartsync status, and chartsync rollout to redeploy.`,
  ];
}

/** The one line on what apps get anyway. */
export function describePending(groups: readonly PendingGroup[]): string {
  const apps = groups.flatMap((group) => group.apps).length;
  const risks = new Set(groups.flatMap((group) => group.risks)).size;
  const get = apps === 1 ? 'is behind, and gets' : 'are behind, and get';
  return `${count(apps, 'app')} ${get} earlier changes too${risks > 0 ? `, with ${count(risks, 'risk')}` : ''}`;
}
