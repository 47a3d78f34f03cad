import type { AppChart, LiveAppChart } from '../model/appchart.ts';
import { wasPublic } from '../model/marks.ts';
import type { FieldChange } from '../model/plan.ts';
import { byText } from '../model/records.ts';
import type { Setting } from '../model/setting.ts';
import { withoutCredentials } from '../model/wording.ts';

function describeSetting({ type, minimum, maximum, enum: choices }: Setting): string {
  const choice = (text: string) => (/^[\w.-]+$/.test(text) ? text : JSON.stringify(text));
  const limits = [
    minimum && `at least ${minimum}`,
    maximum && `at most ${maximum}`,
    choices?.length && `one of ${choices.map(choice).join(', ')}`,
  ];
  return [type, ...limits].filter(Boolean).join('; ');
}

function flattenFields(appChart: AppChart | undefined): Map<string, string> {
  if (!appChart) return new Map();
  const { values, settings, ...texts } = appChart.spec;
  const under = (group: string, entries: [string, string][]) =>
    entries.sort(byText(([key]) => key)).map(([key, text]) => [`${group}.${key}`, text] as const);
  return new Map([
    ...Object.entries(texts).filter(([, text]) => text !== ''),
    ...under('values', Object.entries(values)),
    ...under(
      'settings',
      Object.entries(settings).map(([name, setting]) => [name, describeSetting(setting)]),
    ),
    ...under('labels', Object.entries(appChart.labels)),
    ...under('annotations', Object.entries(appChart.annotations)),
  ]);
}

/** Secrets are dropped here, so that no rendering of the plan can show them. */
export function compareFields(
  before: LiveAppChart | undefined,
  after: AppChart,
  showValues: boolean,
  publicValues: readonly string[] = [],
): FieldChange[] {
  const [old, next] = [flattenFields(before), flattenFields(after)];
  return [...new Set([...next.keys(), ...old.keys()])].flatMap((field): FieldChange[] => {
    const [from, to] = [old.get(field), next.get(field)];
    if (from === to) return [];
    const edit = from === undefined ? 'added' : to === undefined ? 'removed' : 'changed';
    if (field.startsWith('values.')) {
      const key = field.slice('values.'.length);
      const isPublic = publicValues.includes(key);
      if (isPublic && (from === undefined || wasPublic(before?.marks, key, from))) return [{ field, edit, from, to }];
      return [{ field, edit, secret: true, ...(showValues ? { from, to } : isPublic && { to }) }];
    }
    const shown = (text: string | undefined) => (text && field.startsWith('helm') ? withoutCredentials(text) : text);
    return [{ field, edit, from: shown(from), to: shown(to) }];
  });
}

/** `values`, `settings`, `description`… in order of appearance. */
export function fieldGroups(fields: readonly FieldChange[]): string[] {
  return [...new Set(fields.map(({ field }) => field.split('.')[0] ?? field))];
}
