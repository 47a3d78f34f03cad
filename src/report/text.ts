import type { Action, Change, Edit, FieldChange, FileChange, Impact, Plan } from '../model/plan.ts';
import { count, listSome } from '../model/wording.ts';
import type { Redacted } from './redact.ts';
import { behindLine, describePending, evidenceLine, tally, withoutRepetition } from './summary.ts';
import { indent, type Line, paragraph, printSections, problemLines, type Style } from './text-lines.ts';

const MAX_DIFF_LINES = 200;
const MAX_FIELD_LENGTH = 200;

const ACTION_LOOKS: Record<Action, [sign: string, style: Style]> = {
  create: ['+', 'green'],
  update: ['~', 'yellow'],
  replace: ['±', 'magenta'],
  delete: ['-', 'red'],
  kept: ['=', 'cyan'],
  unchanged: [' ', 'dim'],
  blocked: ['!', 'red'],
};
const EDIT_LOOKS: Record<Edit, [sign: string, style: Style]> = {
  added: ACTION_LOOKS.create,
  changed: ACTION_LOOKS.update,
  removed: ACTION_LOOKS.delete,
};
const DIFF_STYLES: Record<string, Style> = { '+': 'green', '-': 'red', '@': 'cyan' };

function diffLines(diff: string): Line[] {
  const all = diff ? diff.replace(/\n$/, '').split('\n') : [];
  const shown = all.slice(0, MAX_DIFF_LINES).map((text) => ({ text, style: DIFF_STYLES[text.charAt(0)] }));
  const left = all.length - shown.length;
  return left > 0 ? [...shown, { text: `… ${count(left, 'more line')}; --format json has all`, style: 'dim' }] : shown;
}

function fieldLines({ field, edit, from, to }: FieldChange): Line[] {
  const [sign, style] = EDIT_LOOKS[edit];
  const before = from ?? (edit === 'changed' && to !== undefined ? '(hidden)' : undefined);
  const sides = [before, to].filter((side) => side !== undefined);
  if (sides.some((side) => side.length > MAX_FIELD_LENGTH || side.includes('\n'))) {
    const side = (text: string | undefined, mark: string) =>
      text
        ?.replace(/\n$/, '')
        .split('\n')
        .map((line) => mark + line) ?? [];
    return [
      { text: `${sign} ${field}:`, style },
      ...indent(diffLines([...side(before, '-'), ...side(to, '+')].join('\n'))),
    ];
  }
  const shown = sides.map((side) => (side.trim() === side && side !== '' ? side : `"${side}"`)).join(' -> ');
  return [{ text: `${sign} ${field}: ${shown || `(hidden, ${edit})`}`, style }];
}

function fileLines({ path, edit, diff, note }: FileChange): Line[] {
  const [sign, style] = EDIT_LOOKS[edit];
  return [{ text: `${sign} file ${path}${note ? ` (${note})` : ''}`, style }, ...indent(diffLines(diff ?? ''))];
}

function impactLines({ groups, pending, notCompared }: Impact): Line[] {
  const lines = groups.flatMap(({ apps, diff, breaking, notes, risks = [] }) => [
    {
      text: `effect on ${listSome(apps)}:${diff || breaking.length + notes.length > 0 ? '' : ' none'}`,
      style: 'bold' as const,
    },
    ...indent([
      ...breaking.flatMap((cause) => paragraph(`breaking: ${cause}`, 'red')),
      ...notes.flatMap((note) =>
        risks.includes(note) ? paragraph(`risk: ${note}`, 'yellow') : paragraph(`note: ${note}`, 'dim'),
      ),
      ...diffLines(diff),
    ]),
  ]);
  if (pending) lines.push({ text: `${describePending(pending)}; --format markdown or json shows them`, style: 'dim' });
  if (notCompared) lines.push(...paragraph(`effect on apps not compared: ${notCompared}`, 'yellow'));
  return [...lines, { text: 'Nothing rolls until each app next deploys.', style: 'dim' }];
}

function changeLines(change: Change, brief: boolean): Line[] {
  const { name, action, reasons, usedBy, outcome, detail } = change;
  const [sign, style] = ACTION_LOOKS[action];
  const result = outcome && action !== 'blocked' ? `: ${outcome}` : '';
  const details = [
    ...reasons.flatMap((reason) => paragraph(reason)),
    ...(usedBy.length > 0 ? [{ text: `used by ${count(usedBy.length, 'app')}: ${listSome(usedBy, 10)}` }] : []),
    ...change.fields.flatMap(fieldLines),
    ...change.files.flatMap(fileLines),
    ...(change.impact ? impactLines(change.impact) : []),
  ];
  return [
    {
      text: `${sign} ${action} ${name}${change.source ? ` (${change.source})` : ''}${result}`,
      style: outcome === 'failed' ? 'red' : style,
    },
    ...indent(
      detail
        ? paragraph(`${outcome === 'done' ? 'warning: ' : ''}${detail}`, outcome === 'failed' ? 'red' : 'yellow')
        : [],
    ),
    ...indent(brief ? [] : details),
  ];
}

/** `brief` leaves out what a plan that was shown before the apply has already said. */
export function renderText(
  plan: Redacted<Plan>,
  { colour, brief = false }: { colour: boolean; brief?: boolean },
): string {
  const heading = plan.target
    ? [
        plan.environment && `Environment: ${plan.environment}`,
        `Target: ${plan.target.name}`,
        plan.owner && `Owner:  ${plan.owner}`,
      ]
    : [];
  const changes = withoutRepetition(plan.changes.filter(({ action }) => action !== 'unchanged')).map((each) =>
    changeLines(each, brief),
  );
  const sections: Line[][] = [
    brief ? [] : heading.flatMap((text) => (text ? [{ text, style: 'dim' as const }] : [])),
    ...(brief ? [changes.flat()] : changes),
    plan.problems.filter(({ severity }) => !brief || severity === 'error').flatMap(problemLines),
    brief
      ? []
      : [...plan.notes.map((note) => `Note: ${note}`), ...evidenceLine(plan)].flatMap((text) => paragraph(text, 'dim')),
    behindLine(plan).map((text) => ({ text, style: 'yellow' })),
    [{ text: tally(plan), style: 'bold' }],
  ];
  return printSections(sections, colour);
}
