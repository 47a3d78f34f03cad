import { refuseFileContent } from '../lib/secrets.ts';
import { splitList } from '../model/annotations.ts';
import { UserError } from '../model/problem.ts';
import type { ProcessEnv } from '../model/runtime.ts';
import { suggest } from '../model/wording.ts';
import type { Command } from './definition.ts';
import { type NamedOption, OPTION_LIST, type OptionKey, type Options } from './table.ts';

type Value = Options[OptionKey];
export type RawValue = string | boolean | readonly string[];

const UNITS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 };
const MAX_DURATION_MS = 7 * 24 * 3_600_000;

function readWords(items: readonly string[], known: readonly string[], origin: string): string[] {
  const words = items.flatMap(splitList);
  const unknown = words.find((word) => !known.includes(word));
  if (unknown === undefined) return words;
  const shown = /^[a-z-]{1,32}$/.test(unknown) ? `"${unknown}"` : 'a value';
  throw new UserError(`${origin}: ${shown} is not known`, suggest(unknown, known));
}

/** `origin` names where the value was written, for the error. */
export function parseValue(
  option: Pick<NamedOption, 'value' | 'type' | 'credential' | 'choices' | 'words'>,
  raw: RawValue,
  origin: string,
): Value {
  if (option.type === 'list') {
    const items = typeof raw === 'object' ? raw : String(raw).split('\n');
    if (option.words) return readWords(items, option.words, origin);
    return items.map((item) => item.trim()).filter(Boolean);
  }
  const text = option.credential ? String(raw) : String(raw).trim();
  if (!option.credential) refuseFileContent(text, origin, option.value === 'FILE' ? undefined : 'one short value');
  // Anything but a short word may be a credential in the wrong place.
  const shown = /^[\p{L}\d .,%+-]{0,16}$/u.test(text) ? `"${text}"` : 'the value';
  const refuse = (expected: string) => new UserError(`${origin}: ${shown} is not ${expected}`);
  switch (option.type) {
    case 'boolean':
      if (/^(true|yes|on|1)$/i.test(text)) return true;
      if (/^(false|no|off|0)$/i.test(text)) return false;
      throw refuse('true or false');
    case 'count':
      if (!/^\d{1,9}$/.test(text)) throw refuse('a whole number, such as 5');
      return Number(text);
    case 'duration': {
      const [, amount, unit = 's'] = /^(\d+(?:\.\d+)?)(ms|s|m|h)?$/.exec(text) ?? [];
      const milliseconds = Math.round(Number(amount) * (UNITS[unit] ?? 0));
      if (!(milliseconds <= MAX_DURATION_MS)) throw refuse('a duration of at most a week, such as 90s or 5m');
      return milliseconds;
    }
    case 'string':
      if (option.choices && !option.choices.includes(text)) throw refuse(`one of ${option.choices.join(', ')}`);
      return text;
  }
}

/** Reads the command's options from one source. An empty value gives none; empty.ts says when it is an error. */
export function readOptions(
  command: Command,
  lookUp: (option: NamedOption) => RawValue | undefined,
  originOf: (option: NamedOption) => string,
): Partial<Options> {
  const given = OPTION_LIST.filter((option) => option.commands.includes(command)).flatMap((option) => {
    const raw = lookUp(option);
    return raw === undefined || String(raw).trim() === ''
      ? []
      : [[option.key, parseValue(option, raw, originOf(option))]];
  });
  return Object.fromEntries(given);
}

export function optionsFromEnvironment(command: Command, env: ProcessEnv): Partial<Options> {
  return readOptions(
    command,
    (option) => env[option.variable],
    (option) => option.variable,
  );
}

function defaultValue(option: NamedOption): Value {
  if (option.default !== undefined) return parseValue(option, option.default, option.name);
  if (option.type === 'list') return [];
  return option.type === 'boolean' ? false : undefined;
}

/** Later layers win. */
export function withDefaults(...layers: Partial<Options>[]): Options {
  return Object.assign(Object.fromEntries(OPTION_LIST.map((option) => [option.key, defaultValue(option)])), ...layers);
}
