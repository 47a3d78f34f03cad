import { own } from '../model/records.ts';
import { parseNumber, readSetting, SETTING_TYPES, type Setting, type SettingNote } from '../model/setting.ts';
import { suggest } from '../model/wording.ts';
import type { Report } from './spec-shape.ts';

const USUAL_SLIPS: Record<string, string> = {
  boolean: 'bool',
  int: 'integer',
  float: 'number',
  str: 'string',
  text: 'string',
};

/** Reports what Epinio could not use. The CRD accepts all of it, and an app's deploy would fail later. */
export function checkSetting(name: string, setting: Setting, report: Report): void {
  const at = (field: string) => ['spec', 'settings', name, field];
  const { type } = setting;
  if (!SETTING_TYPES.some((known) => known === type)) {
    const advice = suggest(own(USUAL_SLIPS, type.toLowerCase()) ?? type, SETTING_TYPES);
    report(at('type'), 'setting-type', `setting ${name} has the type "${type}", which Epinio does not know; ${advice}`);
    return;
  }
  const isNumeric = type === 'integer' || type === 'number';
  const [minimum, maximum] = (['minimum', 'maximum'] as const).map((bound) => {
    const text = setting[bound];
    if (!text) return undefined;
    const value = parseNumber(text);
    if (!isNumeric) {
      report(
        at(bound),
        'setting-ignored',
        `Epinio ignores the ${bound} of setting ${name}, a ${type}; remove it`,
        'warning',
      );
    } else if (value === undefined || Number.isNaN(value)) {
      report(
        at(bound),
        'setting-bound',
        `the ${bound} of setting ${name} is "${text}"; write a number, such as 10 or 0.5`,
      );
    }
    return isNumeric ? value : undefined;
  });
  if (minimum !== undefined && maximum !== undefined && (type === 'integer' ? Math.ceil(minimum) : minimum) > maximum) {
    report(
      at('minimum'),
      'setting-bound',
      `no ${type} lies between the minimum and maximum of setting ${name}; widen them`,
    );
  }
  if (setting.enum?.length && type !== 'string') {
    report(
      at('enum'),
      'setting-ignored',
      `Epinio enforces enum for strings only, so setting ${name} takes any ${type}`,
      'warning',
    );
  }
}

export function checkExample(
  settings: Record<string, Setting>,
  name: string,
  { example }: SettingNote,
  report: Report,
): void {
  const result = example ? readSetting(settings, name, example) : undefined;
  if (!result || !('refused' in result)) return;
  const message = `Epinio would refuse the example of setting ${name}, which ${result.refused}; correct it`;
  report(['spec', 'settings', name, 'example'], 'setting-example', message, 'warning');
}
