// What text and Markdown both say of a whole run, and its exit status.

import type { AppRow, AppsReport } from '../model/apps-report.ts';
import type { EvidenceLevel } from '../model/evidence.ts';
import { parseServedUrl } from '../model/location.ts';
import {
  ACTIONS,
  type Action,
  type Change,
  type FieldChange,
  type FileChange,
  isWrite,
  type PendingGroup,
  type Plan,
} from '../model/plan.ts';
import { describePlace, error, hasErrors, type Problem, problemsOf } from '../model/problem.ts';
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
    isWrite(change) && change.outcome && change.outcome !== 'done'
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
  const isIdle = errors === 0 && !plan.changes.some((change) => isWrite(change) || change.action === 'blocked');
  if (isIdle) return withProblems(`Nothing to do${counts && `: ${counts}`}`);
  return withProblems(`${plan.changes.some(({ outcome }) => outcome) ? 'Result' : 'Plan'}: ${counts}`);
}

export function behindLine({ appsBehind }: Plan): string[] {
  if (!appsBehind) return [];
  const apps = `${appsBehind.isExact ? '' : 'At least '}${count(appsBehind.count, 'app')}`;
  return [
    `${apps} ${appsBehind.count === 1 ? 'is' : 'are'} behind. See chartsync status, and chartsync rollout to redeploy.`,
  ];
}

/** The one line on what apps get anyway. */
export function describePending(groups: readonly PendingGroup[]): string {
  const apps = groups.flatMap((group) => group.apps).length;
  const risks = new Set(groups.flatMap((group) => group.risks)).size;
  const get = apps === 1 ? 'is behind, and gets' : 'are behind, and get';
  return `${count(apps, 'app')} ${get} earlier changes too${risks > 0 ? `, with ${count(risks, 'risk')}` : ''}`;
}

const BLIND_SPOTS: Record<EvidenceLevel, string> = {
  samples: "It cannot see the cluster's APIs or what each app last deployed; the level cluster adds those.",
  cluster:
    "It cannot see apps' releases and environments, or what the API server admits; releases and dry-run add those.",
  releases: 'It cannot see what the API server admits, or what lookup finds; dry-run adds those.',
  'dry-run': 'It cannot see whether the new Pods start and become ready.',
};

/** One line on what the verdicts about apps rest on. */
export function describeEvidence(level: EvidenceLevel): string {
  return `Evidence: ${level}. ${BLIND_SPOTS[level]}`;
}

/** Left out of a plan that judged no app. */
export function evidenceLine({ evidence, changes }: Plan): string[] {
  return evidence && changes.some(({ impact }) => impact?.groups.length) ? [describeEvidence(evidence)] : [];
}

/** From the innermost subchart on, since one library can lie at several depths. */
const IN_SUBCHART = /^(?:charts\/[^/]+\/)*charts\/([^/]+\/.+)$/s;

/** A new version of a chart has a new URL on the chart server. That is long, and the reason has both versions. */
function isNewServedVersion({ field, from = '', to = '' }: FieldChange): boolean {
  const [before, after] = field === 'helmChart' ? [from, to].map(parseServedUrl) : [];
  if (!before || !after) return false;
  return before.server === after.server && before.name === after.name && before.version !== after.version;
}

/** Leaves out what people need not read twice. A library's diff stays with the first chart that has it. */
export function withoutRepetition(changes: readonly Change[]): Change[] {
  const shownFor = new Map<string, string>();
  function once(file: FileChange, name: string): FileChange {
    const [, path] = IN_SUBCHART.exec(file.path) ?? [];
    if (!path || !file.diff) return file;
    const key = `${path}\0${file.diff}`;
    const first = shownFor.get(key);
    if (first) return { path: file.path, edit: file.edit, note: `the same diff as in ${first}` };
    shownFor.set(key, name);
    return file;
  }
  return changes.map((change) => ({
    ...change,
    fields: change.fields.filter((field) => !isNewServedVersion(field)),
    files: change.files.map((file) => once(file, change.name)),
  }));
}

export function exitStatus({ changes, problems }: Plan, detailed: boolean): 0 | 1 | 2 {
  const fellShort = changes.some(({ action, outcome }) => action === 'blocked' || (outcome && outcome !== 'done'));
  if (fellShort || hasErrors(problems)) return 1;
  return detailed && changes.some((change) => isWrite(change) && !change.outcome) ? 2 : 0;
}

export function appsExitStatus({ command, apps, problems }: AppsReport, detailed: boolean): 0 | 1 | 2 {
  const fellShort = ({ nextDeploy, outcome, reasonCodes }: AppRow) =>
    nextDeploy === 'breaks' || outcome === 'failed' || reasonCodes.includes('unchecked');
  const helmFailed = command === 'status' && apps.some(({ reasonCodes }) => reasonCodes.includes('helm-failed'));
  if (hasErrors(problems) || apps.some(fellShort) || helmFailed) return 1;
  return detailed && apps.some(({ state }) => state === 'behind') ? 2 : 0;
}

export const BUG_RULE = 'bug';

/** For the outermost catch: unlike `problemsOf`, it also describes a bug of ours, with its stack. */
export function describeFailure(thrown: unknown): Problem[] {
  try {
    return problemsOf(thrown, 'run');
  } catch {
    const details = thrown instanceof Error ? thrown.stack : String(thrown);
    return [error(BUG_RULE, `this is a bug in chartsync\nplease report it, with these lines:\n${details}`)];
  }
}

export function describeProblem(problem: Problem): string {
  return [describePlace(problem), problem.severity, problem.message].filter(Boolean).join(': ');
}

/** Shows that the later lines of a message belong to it, so that they cannot pass for entries of the plan. */
export function indentLaterLines(message: string): string {
  return message.replaceAll('\n', '\n  | ');
}

/** The rule to show beside a problem. A failure of the run itself has none that a user could look up. */
export function ruleToShow({ rule }: Problem): string | undefined {
  return rule === 'run' ? undefined : rule;
}
