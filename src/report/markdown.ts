import type { Action, Change, Outcome, Plan } from '../model/plan.ts';
import { describePlace, type Problem } from '../model/problem.ts';
import { count } from '../model/wording.ts';
import { evidenceLine } from './evidence.ts';
import { ruleToShow } from './failure.ts';
import { changeFold, fold, hasDetails } from './markdown-fold.ts';
import { bullets, firstOf, fittingLimits, type Limits, message, NO_LIMITS, names } from './markdown-limits.ts';
import { isCosmetic, type Risk, risksOf } from './markdown-risks.ts';
import { code, paragraphs } from './markdown-text.ts';
import type { Redacted } from './redact.ts';
import { withoutRepeatedDiffs } from './repeated-diffs.ts';
import { behindLine, tally } from './tally.ts';

export interface MarkdownOptions {
  /** In UTF-8 bytes, which are never fewer than the characters. */
  maxLength?: number;
  /** Trusted Markdown that completes "The whole plan is …". */
  wholePlan?: string;
}

/** In the table's order, so that a cut table keeps what is hardest to undo. */
const ACTION_LABELS: Record<Action, string> = {
  blocked: '⛔ blocked',
  delete: '🔴 delete',
  replace: '🟠 replace',
  update: '🟡 update',
  create: '🟢 create',
  kept: '⚪ kept',
  unchanged: 'unchanged',
};
const OUTCOME_LABELS: Record<Outcome, string> = { done: 'done', failed: '**failed**', skipped: '**skipped**' };

const ACTION_ORDER = Object.keys(ACTION_LABELS);
const NAMED_APPS = 2;

/** Rendered only if there is room for it. */
type Entry = (limits: Limits) => string;

function problemEntry(problem: Problem): Entry {
  const place = describePlace(problem) || problem.chart;
  const rule = ruleToShow(problem);
  return (limits) =>
    [place && `${code(place)}:`, message(problem.message, limits), rule && `(${code(rule)})`].filter(Boolean).join(' ');
}

function changeEntry(change: Change, verb: string, causes: readonly string[]): Entry {
  return (limits) => {
    const lines = firstOf(causes, limits.entries, (cause) => message(cause, limits));
    const separator = lines.length > 1 ? '\n  - ' : ' ';
    return [`${code(change.name)} ${verb}:`, ...lines].join(separator);
  };
}

function blockersOf({ problems, changes }: Plan): Entry[] {
  return [
    ...problems.filter((problem) => problem.severity === 'error').map(problemEntry),
    ...changes.flatMap((change) => {
      if (change.outcome === 'failed') return changeEntry(change, 'failed', [change.detail ?? '']);
      return change.action === 'blocked' ? changeEntry(change, 'is blocked', change.reasons) : [];
    }),
  ];
}

function riskEntry({ appChart, text, apps }: Risk): Entry {
  const whom = apps.length > NAMED_APPS ? count(apps.length, 'app') : names(apps, NAMED_APPS);
  return (limits) => `${code(appChart)}${whom && `, for ${whom}`}: ${message(text, limits)}`;
}

function riskEntries({ problems, changes }: Plan): Entry[] {
  return [
    ...problems.filter(({ rule }) => rule === 'risk').map(problemEntry),
    ...changes.flatMap(risksOf).map(riskEntry),
  ];
}

function warningsOf({ problems }: Plan): Entry[] {
  return problems
    .filter((problem) => problem.severity === 'warning' && problem.rule !== 'risk' && !isCosmetic(problem))
    .map(problemEntry);
}

function cosmeticFold({ problems }: Plan, limits: Limits): string | false {
  const cosmetic = problems.filter(isCosmetic);
  const list = bullets(cosmetic, limits.folds, (problem) => problemEntry(problem)(limits));
  return cosmetic.length > 0 && fold(count(cosmetic.length, 'minor warning'), list);
}

function section(title: string, entries: readonly Entry[], limit: number, limits: Limits): string | false {
  const list = bullets(entries, limit, (entry) => entry(limits));
  return entries.length > 0 && paragraphs(`#### ${title}`, list);
}

function context({ target, environment, owner, commit }: Plan, limits: Limits): string {
  const facts = [
    environment && `Environment: ${code(environment)}`,
    target && `${target.kind === 'revision' ? 'Compared with' : 'Target:'} ${message(target.name, limits)}`,
    owner && `Owner: ${code(owner)}`,
    commit && `Commit: ${code(commit.slice(0, 7))}`,
  ];
  return facts.filter(Boolean).join(' · ');
}

function table(changes: readonly Change[], limits: Limits): string {
  const columns: Record<string, (change: Change) => string> = {
    AppChart: ({ name }) => code(name),
    Action: ({ action }) => ACTION_LABELS[action].replace(' ', '&nbsp;'),
    Why: ({ action, reasons }) =>
      action === 'blocked'
        ? 'see above'
        : firstOf(reasons, limits.entries, (reason) => message(reason, limits)).join('<br>'),
  };
  if (changes.some(({ usedBy }) => usedBy.length > 0)) {
    columns['Used by'] = ({ usedBy }) =>
      usedBy.length > NAMED_APPS ? count(usedBy.length, 'app') : names(usedBy, NAMED_APPS);
  }
  if (changes.some(({ outcome }) => outcome)) {
    columns.Outcome = ({ outcome, detail }) =>
      [outcome && OUTCOME_LABELS[outcome], detail && message(detail, limits)].filter(Boolean).join(': ');
  }
  const row = (cells: string[]) => `| ${cells.join(' | ')} |`;
  const titles = Object.keys(columns);
  const rows = firstOf(changes, limits.rows, (change) => row(Object.values(columns).map((cell) => cell(change))));
  return [row(titles), row(titles.map(() => '---')), ...rows].join('\n');
}

function nameFold(summary: string, all: readonly string[], limits: Limits): string | false {
  return all.length > 0 && fold(`${all.length} ${summary}`, names(all, limits.entries));
}

function render(plan: Plan, limits: Limits): string {
  const changes = plan.changes
    .filter(({ action }) => action !== 'unchanged')
    .sort((a, b) => ACTION_ORDER.indexOf(a.action) - ACTION_ORDER.indexOf(b.action));
  const unchanged = plan.changes.filter(({ action }) => action === 'unchanged').map(({ name }) => name);
  const notes = plan.notes.map((note) => () => message(note, limits));
  return paragraphs(
    `### chartsync ${plan.command}`,
    `**${tally(plan)}**`,
    context(plan, limits),
    ...behindLine(plan),
    ...evidenceLine(plan),
    plan.target?.kind === 'revision' && '**The cluster was not consulted.**',
    section('⛔ Blockers', blockersOf(plan), limits.blockers, limits),
    section('⚠️ Risks', riskEntries(plan), limits.risks, limits),
    changes.length > 0 && paragraphs('#### Changes', table(changes, limits)),
    ...firstOf(withoutRepeatedDiffs(changes.filter(hasDetails)), limits.folds, (change) => changeFold(change, limits)),
    nameFold('unchanged', unchanged, limits),
    nameFold('checked', plan.checked ?? [], limits),
    cosmeticFold(plan, limits),
    section('Warnings', warningsOf(plan), limits.remarks, limits),
    section('Notes', notes, limits.remarks, limits),
  );
}

/** GitHub-flavoured Markdown. To fit `maxLength`, diffs are cut first and blockers last. */
export function renderMarkdown(plan: Redacted<Plan>, options: MarkdownOptions = {}): string {
  const { maxLength = Infinity, wholePlan = 'in the output of `--format json`' } = options;
  const whole = `${render(plan, NO_LIMITS)}\n`;
  if (Buffer.byteLength(whole) <= maxLength) return whole;
  const notice = `**This report is cut to fit.** The whole plan is ${wholePlan}.\n`;
  const renderCut = (limits: Limits) => paragraphs(render(plan, limits), notice);
  const limits = fittingLimits(maxLength, renderCut);
  return limits ? renderCut(limits) : notice;
}
