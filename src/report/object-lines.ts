// An object as lines of YAML, in one fixed order, with each line's text still apart from its layout.

import type { Data } from '../lib/data.ts';
import { isMap } from '../lib/data.ts';

export interface ObjectLine {
  /** The indentation, with the dashes of list items. */
  lead: string;
  key?: string;
  value?: unknown;
  /** Announces a text of several lines. */
  block?: '|' | '|-';
  empty?: '{}' | '[]';
  /** `value` is one line of a longer text. */
  isText?: boolean;
  /** The kind, and the keys that lead here. */
  path: string;
  /** The names of the list items that it is in. */
  owners: string;
  parent?: ObjectLine;
  /** An entry of a Secret. */
  isSecret: boolean;
}

const FIRST_KEYS = ['apiVersion', 'name', 'kind'];
const SECRET_DATA = /^Secret\.(data|stringData)$/;

function sortKeys(map: object): string[] {
  const keys = Object.keys(map).sort();
  return [...FIRST_KEYS.filter((key) => keys.includes(key)), ...keys.filter((key) => !FIRST_KEYS.includes(key))];
}

function inside(parent: ObjectLine): ObjectLine {
  const { lead, path, owners } = parent;
  return { lead: ' '.repeat(lead.length + 2), path, owners, parent, isSecret: false };
}

export function toLines(kind: string, body: Data): ObjectLine[] {
  const lines: ObjectLine[] = [];

  /** `line` is the place of a key or of a list item, which `value` fills. */
  function addValue(line: ObjectLine, value: unknown): void {
    lines.push(line);
    if (line.isSecret) line.value = value;
    else if (typeof value === 'object' && value !== null) {
      if (Object.keys(value).length === 0) line.empty = Array.isArray(value) ? '[]' : '{}';
      addEntries(inside(line), value);
    } else if (typeof value === 'string' && value.includes('\n')) {
      line.block = value.endsWith('\n') ? '|' : '|-';
      for (const text of value.replace(/\n$/, '').split('\n'))
        lines.push({ ...inside(line), value: text, isText: true });
    } else line.value = value;
  }

  function addEntries(place: ObjectLine, entries: object): void {
    if (Array.isArray(entries)) {
      for (const item of entries) addItem({ ...place, lead: `${place.lead}- ` }, item);
    } else for (const key of sortKeys(entries)) addKey(place, key, entries);
  }

  function addKey(place: ObjectLine, key: string, map: object): void {
    const line = { ...place, key, path: `${place.path}.${key}`, isSecret: SECRET_DATA.test(place.path) };
    addValue(line, (map as Record<string, unknown>)[key]);
  }

  /** The first line of an item stands for it. */
  function addItem(place: ObjectLine, item: unknown): void {
    const [first, ...rest] = isMap(item) ? sortKeys(item) : [];
    if (!isMap(item) || first === undefined) {
      addValue(place, item);
      return;
    }
    const named = { ...place, owners: `${place.owners}/${typeof item.name === 'string' ? item.name : ''}` };
    const start = lines.length;
    addKey(named, first, item);
    for (const key of rest) addKey({ ...named, lead: ' '.repeat(place.lead.length), parent: lines[start] }, key, item);
  }

  addEntries({ lead: '', path: kind, owners: '', isSecret: false }, body);
  return lines;
}

const PLAIN = /^[\w/.<(]([\w/.<>()@=+ -]|:(?! |$))*(?<! )$/;
const TYPED = /^([-+.\d_]+(e[-+]?\d+)?|true|false|null|yes|no|on|off|y|n)$/i;

/** `show` turns a key or a value into what may be printed. */
export function printLine(line: ObjectLine, show: (text: string, isKey: boolean) => string): string {
  const { lead, key, value, block, empty, isText } = line;
  const head = key === undefined ? lead : `${lead}${show(key, true)}: `;
  if (value === undefined) return `${head}${block ?? empty ?? ''}`.trimEnd();
  const shown = show(typeof value === 'string' ? value : JSON.stringify(value), false);
  const needsQuotes = typeof value === 'string' && !isText && (!PLAIN.test(shown) || TYPED.test(shown));
  return `${head}${needsQuotes ? JSON.stringify(shown) : shown}`;
}
