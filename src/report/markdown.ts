import type {
  Action,
  Change,
  FieldChange,
  FileChange,
  Impact,
  ImpactGroup,
  Outcome,
  PendingGroup,
  Plan,
} from '../model/plan.ts';
import { describePlace, type Problem } from '../model/problem.ts';
import { groupBy } from '../model/records.ts';
import { count } from '../model/wording.ts';
import {
  bullets,
  code,
  diff,
  htmlCode,
  message,
  names,
  paragraphs,
  renderFirst,
  renderToFit,
  type SizeLimits,
  table,
} from './markdown-text.ts';
import type { Redacted } from './redact.ts';
import { behindLine, describePending, evidenceLine, ruleToShow, tally, withoutRepetition } from './summary.ts';

interface MarkdownOptions {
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
type RenderEntry = (limits: SizeLimits) => string;

function problemEntry(problem: Problem): RenderEntry {
  const place = describePlace(problem) || problem.chart;
  const rule = ruleToShow(problem);
  const [fact = '', ...rest] = problem.message.trim().split('\n');
  return (limits) => {
    const first = [place && `${code(place)}:`, message(fact, limits), rule && `(${code(rule)})`];
    return [first.filter(Boolean).join(' '), message(rest.join('\n'), limits)].filter(Boolean).join('<br>');
  };
}

function changeEntry(change: Change, verb: string, causes: readonly string[]): RenderEntry {
  return (limits) => {
    const lines = renderFirst(causes, limits.entries, (cause) => message(cause, limits));
    const separator = lines.length > 1 ? '\n  - ' : ' ';
    return [`${code(change.name)} ${verb}:`, ...lines].join(separator);
  };
}

function blockerEntries({ problems, changes }: Plan): RenderEntry[] {
  return [
    ...problems.filter((problem) => problem.severity === 'error').map(problemEntry),
    ...changes.flatMap((change) => {
      if (change.outcome === 'failed') return changeEntry(change, 'failed', [change.detail ?? '']);
      return change.action === 'blocked' ? changeEntry(change, 'is blocked', change.reasons) : [];
    }),
  ];
}

function riskEntry({ appChart, text, apps }: Risk): RenderEntry {
  const whom = apps.length > NAMED_APPS ? count(apps.length, 'app') : names(apps, NAMED_APPS);
  return (limits) => `${code(appChart)}${whom && `, for ${whom}`}: ${message(text, limits)}`;
}

function riskEntries({ problems, changes }: Plan): RenderEntry[] {
  return [
    ...problems.filter(({ rule }) => rule === 'risk').map(problemEntry),
    ...changes.flatMap(listRisks).map(riskEntry),
  ];
}

function warningEntries({ problems }: Plan): RenderEntry[] {
  return problems
    .filter((problem) => problem.severity === 'warning' && problem.rule !== 'risk' && !isCosmetic(problem))
    .map(problemEntry);
}

function cosmeticFold({ problems }: Plan, limits: SizeLimits): string | false {
  const cosmetic = problems.filter(isCosmetic);
  const list = bullets(cosmetic, limits.folds, (problem) => problemEntry(problem)(limits));
  return cosmetic.length > 0 && fold(count(cosmetic.length, 'minor warning'), list);
}

function section(title: string, entries: readonly RenderEntry[], limit: number, limits: SizeLimits): string | false {
  const list = bullets(entries, limit, (entry) => entry(limits));
  return entries.length > 0 && paragraphs(`#### ${title}`, list);
}

function contextLine({ target, environment, owner, commit }: Plan, limits: SizeLimits): string {
  const facts = [
    environment && `Environment: ${code(environment)}`,
    target && `${target.kind === 'revision' ? 'Compared with' : 'Target:'} ${message(target.name, limits)}`,
    owner && `Owner: ${code(owner)}`,
    commit && `Commit: ${code(commit.slice(0, 7))}`,
  ];
  return facts.filter(Boolean).join(' · ');
}

function changesTable(changes: readonly Change[], limits: SizeLimits): string {
  const columns: Record<string, (change: Change) => string> = {
    AppChart: ({ name }) => code(name),
    Action: ({ action }) => ACTION_LABELS[action].replace(' ', '&nbsp;'),
    Why: ({ action, reasons }) =>
      action === 'blocked'
        ? 'see above'
        : renderFirst(reasons, limits.entries, (reason) => message(reason, limits)).join('<br>'),
  };
  if (changes.some(({ usedBy }) => usedBy.length > 0)) {
    columns['Used by'] = ({ usedBy }) =>
      usedBy.length > NAMED_APPS ? count(usedBy.length, 'app') : names(usedBy, NAMED_APPS);
  }
  if (changes.some(({ outcome }) => outcome)) {
    columns.Outcome = ({ outcome, detail }) =>
      [outcome && OUTCOME_LABELS[outcome], detail && message(detail, limits)].filter(Boolean).join(': ');
  }
  return table(columns, changes, limits.rows);
}

function nameFold(summary: string, all: readonly string[], limits: SizeLimits): string | false {
  return all.length > 0 && fold(`${all.length} ${summary}`, names(all, limits.entries));
}

/** No app runs worse for one of these. A warning of any other rule stays in view. */
const COSMETIC_RULES = ['pod-label', 'pod-annotation', 'setting-unread', 'setting-ignored', 'spec-copy', 'spread-zone'];

function isCosmetic({ severity, rule }: Problem): boolean {
  return severity === 'warning' && COSMETIC_RULES.includes(rule);
}

interface Risk {
  appChart: string;
  text: string;
  /** Empty when the text names them. */
  apps: string[];
}

/** Each risk of a change once, though its apps may fall into several groups. */
function listRisks({ name, impact }: Change): Risk[] {
  const entries = (impact?.groups ?? []).flatMap(({ apps, risks = [] }) => risks.map((text) => ({ text, apps })));
  return [
    ...[...groupBy(entries, ({ text }) => text)].map(([text, alike]) => ({
      appChart: name,
      text,
      apps: alike.flatMap(({ apps }) => apps),
    })),
    ...(impact?.notCompared
      ? [{ appChart: name, text: `the effect on apps was not compared: ${impact.notCompared}`, apps: [] }]
      : []),
  ];
}

function fold(summaryHtml: string, body: string): string {
  return paragraphs(`<details><summary>${summaryHtml}</summary>`, body, '</details>');
}

function fieldLines({ field, edit, from, to, secret }: FieldChange): string[] {
  const line = (sign: string, value: string) => `${sign} ${field}: ${value}`.replaceAll('\n', `\n${sign}   `);
  if (from === undefined && to === undefined) {
    return [line({ added: '+', changed: '!', removed: '-' }[edit], secret ? `(hidden, ${edit})` : `(${edit})`)];
  }
  return [...(edit === 'added' ? [] : [line('-', from ?? '(hidden)')]), ...(to === undefined ? [] : [line('+', to)])];
}

function filePart(file: FileChange, limits: SizeLimits): string {
  return `${code(file.path)} ${file.edit}${file.note ? ` (${message(file.note, limits)})` : ''}`;
}

function groupPart(group: ImpactGroup, limits: SizeLimits): string {
  const isSame = !group.diff && group.breaking.length + group.notes.length === 0;
  return paragraphs(
    `For ${names(group.apps, limits.entries)}:${isSame ? ' the same objects as now' : ''}`,
    [
      bullets(group.breaking, limits.entries, (cause) => `**Breaking:** ${message(cause, limits)}`),
      bullets(group.notes, limits.entries, (note) => message(note, limits)),
    ]
      .filter(Boolean)
      .join('\n'),
    group.diff && diff(group.diff, limits),
  );
}

function pendingFold(groups: readonly PendingGroup[], limits: SizeLimits): string {
  const parts = renderFirst(groups, limits.parts, (group) =>
    groupPart({ ...group, breaking: [], notes: group.risks }, limits),
  );
  return fold(describePending(groups), paragraphs(...parts));
}

function impactPart({ groups, pending, notCompared }: Impact, limits: SizeLimits): string {
  const breakingFirst = groups.toSorted((a, b) => Math.sign(b.breaking.length) - Math.sign(a.breaking.length));
  return paragraphs(
    '**Effect on apps.** Nothing rolls until each app next deploys.',
    notCompared && `Not compared: ${message(notCompared, limits)}`,
    ...renderFirst(breakingFirst, limits.parts, (group) => groupPart(group, limits)),
    pending && pendingFold(pending, limits),
  );
}

function hasDetails({ fields, files, impact, usedBy, action }: Change): boolean {
  return fields.length + files.length > 0 || impact !== undefined || (action !== 'unchanged' && usedBy.length > 0);
}

function filesPart(files: readonly FileChange[], limits: SizeLimits): string {
  const withDiff = files.filter((file) => file.diff);
  const others = files.filter((file) => !file.diff);
  return paragraphs(
    '**Files of the chart**',
    ...renderFirst(withDiff, limits.parts, (file) => paragraphs(filePart(file, limits), diff(file.diff ?? '', limits))),
    bullets(others, limits.entries, (file) => filePart(file, limits)),
  );
}

function describeContents({ fields, files, impact, usedBy }: Change): string {
  const parts = [
    fields.length > 0 && count(fields.length, 'field'),
    files.length > 0 && count(files.length, 'file'),
    usedBy.length > 0 && `${impact?.groups.length ? 'effect on' : 'used by'} ${count(usedBy.length, 'app')}`,
  ];
  return parts.filter(Boolean).join(', ');
}

/** One change, folded away. Its files come last, since a pull request shows those too. */
function changeFold(change: Change, limits: SizeLimits): string {
  const { name, fields, files, impact, usedBy } = change;
  return fold(
    `${htmlCode(name)} ${describeContents(change)}`,
    paragraphs(
      fields.length > 0 && diff(fields.flatMap(fieldLines).join('\n'), limits),
      usedBy.length > 0 && !impact?.groups.length && `Used by ${names(usedBy, limits.entries)}`,
      impact && impactPart(impact, limits),
      files.length > 0 && filesPart(files, limits),
    ),
  );
}

function render(plan: Plan, limits: SizeLimits): string {
  const changes = plan.changes
    .filter(({ action }) => action !== 'unchanged')
    .sort((a, b) => ACTION_ORDER.indexOf(a.action) - ACTION_ORDER.indexOf(b.action));
  const unchanged = plan.changes.filter(({ action }) => action === 'unchanged').map(({ name }) => name);
  const notes = plan.notes.map((note) => () => message(note, limits));
  return paragraphs(
    `### chartsync ${plan.command}`,
    `**${tally(plan)}**`,
    contextLine(plan, limits),
    ...behindLine(plan),
    ...evidenceLine(plan),
    plan.target?.kind === 'revision' && '**The cluster was not consulted.**',
    section('⛔ Blockers', blockerEntries(plan), limits.blockers, limits),
    section('⚠️ Risks', riskEntries(plan), limits.risks, limits),
    changes.length > 0 && paragraphs('#### Changes', changesTable(changes, limits)),
    ...renderFirst(withoutRepetition(changes).filter(hasDetails), limits.folds, (change) => changeFold(change, limits)),
    nameFold('unchanged', unchanged, limits),
    nameFold('checked', plan.checked ?? [], limits),
    cosmeticFold(plan, limits),
    section('Warnings', warningEntries(plan), limits.remarks, limits),
    section('Notes', notes, limits.remarks, limits),
  );
}

/** GitHub-flavoured Markdown. To fit `maxLength`, diffs are cut first and blockers last. */
export function renderMarkdown(plan: Redacted<Plan>, options: MarkdownOptions = {}): string {
  const { maxLength = Infinity, wholePlan = 'in the output of `--format json`' } = options;
  return renderToFit(maxLength, `The whole plan is ${wholePlan}.`, (limits) => render(plan, limits));
}
