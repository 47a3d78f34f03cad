import type { Change, FieldChange, FileChange, Impact, ImpactGroup, PendingGroup } from '../model/plan.ts';
import { count } from '../model/wording.ts';
import { bullets, diff, firstOf, type Limits, message, names } from './markdown-limits.ts';
import { code, htmlCode, paragraphs } from './markdown-text.ts';
import { describePending } from './tally.ts';

export function fold(summaryHtml: string, body: string): string {
  return paragraphs(`<details><summary>${summaryHtml}</summary>`, body, '</details>');
}

function fieldLines({ field, edit, from, to, secret }: FieldChange): string[] {
  const line = (sign: string, value: string) => `${sign} ${field}: ${value}`.replaceAll('\n', `\n${sign}   `);
  if (from === undefined && to === undefined) {
    return [line({ added: '+', changed: '!', removed: '-' }[edit], secret ? `(hidden, ${edit})` : `(${edit})`)];
  }
  return [...(edit === 'added' ? [] : [line('-', from ?? '(hidden)')]), ...(to === undefined ? [] : [line('+', to)])];
}

function filePart(file: FileChange, limits: Limits): string {
  return `${code(file.path)} ${file.edit}${file.note ? ` (${message(file.note, limits)})` : ''}`;
}

function groupPart(group: ImpactGroup, limits: Limits): string {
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

function pendingFold(groups: readonly PendingGroup[], limits: Limits): string {
  const parts = firstOf(groups, limits.parts, (group) =>
    groupPart({ ...group, breaking: [], notes: group.risks }, limits),
  );
  return fold(describePending(groups), paragraphs(...parts));
}

function impactPart({ groups, pending, notCompared }: Impact, limits: Limits): string {
  const breakingFirst = groups.toSorted((a, b) => Math.sign(b.breaking.length) - Math.sign(a.breaking.length));
  return paragraphs(
    '**Effect on apps.** Nothing rolls until each app next deploys.',
    notCompared && `Not compared: ${message(notCompared, limits)}`,
    ...firstOf(breakingFirst, limits.parts, (group) => groupPart(group, limits)),
    pending && pendingFold(pending, limits),
  );
}

export function hasDetails({ fields, files, impact, usedBy, action }: Change): boolean {
  return fields.length + files.length > 0 || impact !== undefined || (action !== 'unchanged' && usedBy.length > 0);
}

function filesPart(files: readonly FileChange[], limits: Limits): string {
  const withDiff = files.filter((file) => file.diff);
  const others = files.filter((file) => !file.diff);
  return paragraphs(
    '**Files of the chart**',
    ...firstOf(withDiff, limits.parts, (file) => paragraphs(filePart(file, limits), diff(file.diff ?? '', limits))),
    bullets(others, limits.entries, (file) => filePart(file, limits)),
  );
}

function contentsOf({ fields, files, impact, usedBy }: Change): string {
  const parts = [
    fields.length > 0 && count(fields.length, 'field'),
    files.length > 0 && count(files.length, 'file'),
    usedBy.length > 0 && `${impact?.groups.length ? 'effect on' : 'used by'} ${count(usedBy.length, 'app')}`,
  ];
  return parts.filter(Boolean).join(', ');
}

/** One change, folded away. Its files come last, since a pull request shows those too. */
export function changeFold(change: Change, limits: Limits): string {
  const { name, fields, files, impact, usedBy } = change;
  return fold(
    `${htmlCode(name)} ${contentsOf(change)}`,
    paragraphs(
      fields.length > 0 && diff(fields.flatMap(fieldLines).join('\n'), limits),
      usedBy.length > 0 && !impact?.groups.length && `Used by ${names(usedBy, limits.entries)}`,
      impact && impactPart(impact, limits),
      files.length > 0 && filesPart(files, limits),
    ),
  );
}
