import { groupBy, pick } from './records.ts';
import { listSome } from './wording.ts';
export const SETTING_TYPES = ['string', 'bool', 'integer', 'number'] as const;

/** A value that developers may set on their app. `type` is any text, since a live AppChart can hold any. */
export interface Setting {
  type: string;
  minimum?: string;
  maximum?: string;
  enum?: string[];
}

/** What a spec tells developers about a setting. Epinio has no such fields, so they stay in the repository. */
export interface SettingNote {
  description?: string;
  example?: string;
}

/** By the setting's name. Undefined when no setting has a note. */
export function pickSettingNotes(
  settings: Record<string, Setting & SettingNote> = {},
): Record<string, SettingNote> | undefined {
  const notes = Object.entries(settings).flatMap(([name, { description, example }]) =>
    description || example ? [[name, { ...(description && { description }), ...(example && { example }) }]] : [],
  );
  return notes.length > 0 ? Object.fromEntries(notes) : undefined;
}

type SettingValue = string | boolean | number | bigint;

/** `refused` never quotes the app's value, which may be a secret. */
type SettingResult = { value: SettingValue } | { refused: string };

const TRUE = ['1', 't', 'T', 'TRUE', 'true', 'True'];
const FALSE = ['0', 'f', 'F', 'FALSE', 'false', 'False'];

const DECIMAL = /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i;
const HEXADECIMAL = /^([+-]?)0x(?=\.?[\da-f])([\da-f]*)(?:\.([\da-f]*))?p([+-]?\d+)$/i;

function parseHexadecimal(text: string): number {
  const [, sign, whole, fraction = '', power] = HEXADECIMAL.exec(text.replace(/(?<=[\da-fx])_(?=[\da-f])/gi, '')) ?? [];
  return Number.parseInt(`${sign}${whole}${fraction}`, 16) * 2 ** (Number(power) - 4 * fraction.length);
}

function parseDecimal(text: string): number {
  const plain = text.replace(/(?<=\d)_(?=\d)/g, '');
  return DECIMAL.test(plain) ? Number(plain) : Number.NaN;
}

/** Reads a number as Go's `strconv.ParseFloat` does, which Epinio uses: `1_000` and `0x1p4` are numbers too. */
export function parseNumber(text: string): number | undefined {
  if (/^[+-]?inf(inity)?$/i.test(text)) return text.startsWith('-') ? -Infinity : Infinity;
  if (/^nan$/i.test(text)) return Number.NaN;
  const value = /^[+-]?0x/i.test(text) ? parseHexadecimal(text) : parseDecimal(text);
  return Number.isFinite(value) ? value : undefined;
}

function parseInteger(text: string): bigint | undefined {
  if (!/^[+-]?\d+$/.test(text)) return undefined;
  const value = BigInt(text);
  return BigInt.asIntN(64, value) === value ? value : undefined;
}

function withinBounds(value: number | bigint, { minimum, maximum }: Setting): SettingResult {
  const lowest = minimum ? parseNumber(minimum) : -Infinity;
  const highest = maximum ? parseNumber(maximum) : Infinity;
  if (lowest === undefined || highest === undefined) return { refused: 'has a bound that is not a number' };
  if (Number(value) < lowest) return { refused: `is below the minimum ${minimum}` };
  if (Number(value) > highest) return { refused: `is above the maximum ${maximum}` };
  return { value };
}

/** Validates and types an app's setting as Epinio does at each deploy. Epinio applies `enum` to strings only. */
export function readSetting(settings: Record<string, Setting>, name: string, text: string): SettingResult {
  const setting = Object.hasOwn(settings, name) ? settings[name] : undefined;
  if (!setting) return { refused: 'is not declared' };
  switch (setting.type) {
    case 'string':
      return !setting.enum?.length || setting.enum.includes(text)
        ? { value: text }
        : { refused: `is not one of ${setting.enum.join(', ')}` };
    case 'bool':
      return TRUE.includes(text) || FALSE.includes(text)
        ? { value: TRUE.includes(text) }
        : { refused: 'is not a bool' };
    case 'integer': {
      const value = parseInteger(text);
      return value === undefined ? { refused: 'is not an integer' } : withinBounds(value, setting);
    }
    case 'number': {
      const value = parseNumber(text);
      if (value === undefined) return { refused: 'is not a number' };
      // Epinio's own check lets these through, and then Helm cannot read the values.
      return Number.isFinite(value) ? withinBounds(value, setting) : { refused: 'is not a finite number' };
    }
    default:
      return { refused: `has the unknown type "${setting.type}"` };
  }
}

/** Why Epinio would refuse these values: one sentence for all the settings that have the same cause. */
export function describeRefusals(settings: Record<string, Setting>, values: Record<string, string>): string[] {
  const refusals = Object.entries(values).flatMap(([name, text]) => {
    const result = readSetting(settings, name, text);
    return 'refused' in result ? [{ name, why: result.refused }] : [];
  });
  return [...groupBy(refusals, ({ why }) => why)].map(([why, alike]) => {
    const names = alike.map(({ name }) => name).sort();
    if (names.length === 1) return `the setting ${names[0]} ${why}`;
    return `the settings ${listSome(names, 10)} ${why.replace(/^is /, 'are ').replace(/^has /, 'have ')}`;
  });
}

export function acceptedValues(
  settings: Record<string, Setting>,
  values: Record<string, string>,
): Record<string, string> {
  return pick(values, (name, text) => !('refused' in readSetting(settings, name, text)));
}
