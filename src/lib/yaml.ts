// Parses YAML as Helm and kubectl do, within limits, and with the line of each entry for messages.

import {
  constructFromEvents,
  EVENT_ID,
  type Event,
  getScalarValue,
  parseEvents,
  type Schema,
  YAMLException,
} from 'js-yaml';
import { error, ProblemError, withWayOut } from '../model/problem.ts';

// Helm and kubectl accept some YAML that the standard forbids, and people write it. Each such error is repaired.

/** Each repair parses the text again, so this many characters are parsed at most. */
const MAX_REPARSED = 20_000_000;
const MAX_REPAIRS = 2000;
const INDENT = ' '.repeat(64);

/** The same data on the same lines, or undefined when Helm would refuse it too. */
function repairSyntax(text: string, { reason, mark }: YAMLException): string | undefined {
  if (!mark) return undefined;
  const [before, after] = [text.slice(0, mark.position), text.slice(mark.position)];
  if (reason === 'deficient indentation') {
    const line = before.slice(before.lastIndexOf('\n') + 1);
    const above = before.slice(0, before.length - line.length);
    // A line inside brackets or quotes, such as a closing ] below its key.
    if (line.trim() === '') return above + INDENT + line + after;
    // js-yaml takes a tab beside a bracket or a comma for indentation.
    const tab = line.lastIndexOf('\t');
    const isBeside = tab > line.search(/[^\s-]/) && /^[\s[{]*$/.test(line.slice(tab));
    return isBeside ? `${above}${line.slice(0, tab)} ${line.slice(tab + 1)}${after}` : undefined;
  }
  if (after.startsWith('#') && /["'\]}|>+-]/.test(before.slice(-1))) return `${before} ${after}`;
  return reason === 'unknown escape sequence' && after.startsWith("'") ? before.slice(0, -1) + after : undefined;
}

/** The events' offsets are into `source`. Throws a `YAMLException`. */
export function readEvents(text: string, maxDepth: number): { source: string; events: Event[] } {
  let source = text;
  for (let repairs = 0; ; repairs++) {
    try {
      return { source, events: parseEvents(source, { maxDepth }) };
    } catch (thrown) {
      const hasRoom = repairs < MAX_REPAIRS && repairs * source.length < MAX_REPARSED;
      const next = hasRoom && thrown instanceof YAMLException && repairSyntax(source, thrown);
      if (!next) throw thrown;
      source = next;
    }
  }
}

export type YamlPath = readonly PropertyKey[];

interface YamlEntry {
  offset: number;
  children: Map<string, YamlEntry>;
}

function buildOutline(text: string, events: readonly Event[]): YamlEntry {
  let next = 0;
  const more = () => next < events.length && events[next]?.type !== EVENT_ID.POP;

  function read(): YamlEntry {
    const event = events[next++];
    const children = new Map<string, YamlEntry>();
    if (!event || event.type === EVENT_ID.POP) return { offset: -1, children };
    if (event.type === EVENT_ID.SCALAR) return { offset: event.valueStart, children };
    if (event.type === EVENT_ID.ALIAS) return { offset: event.anchorStart, children };
    while (more()) {
      const first = events[next];
      const entry = read();
      if (event.type !== EVENT_ID.MAPPING) children.set(String(children.size), entry);
      else
        children.set(first?.type === EVENT_ID.SCALAR ? getScalarValue(text, first) : '', {
          ...read(),
          offset: entry.offset,
        });
    }
    next++;
    if (event.type === EVENT_ID.DOCUMENT) return children.get('0') ?? { offset: -1, children };
    return { offset: event.start, children };
  }

  const documents = new Map<string, YamlEntry>();
  while (more()) documents.set(String(documents.size), read());
  return { offset: 0, children: documents };
}

/** Finds lines by path, whose first step is the document's index. The work is put off until a line is asked for. */
function lineFinder(text: string, events: readonly Event[]): (path: YamlPath) => number {
  let root: YamlEntry | undefined;
  return (path) => {
    root ??= buildOutline(text, events);
    let entry = root;
    for (const step of path) {
      const child = entry.children.get(String(step));
      if (!child || child.offset < 0) break;
      entry = child;
    }
    return text.slice(0, entry.offset).split('\n').length;
  };
}

export const MAX_YAML_DEPTH = 100;
const MAX_YAML_ALIASES = 10_000;
/** A few aliases can stand for billions of values, so what they expand to is limited too. */
const MAX_ALIASED_VALUES = 1_000_000;

export interface YamlDocument {
  value: unknown;
  /** The line of the entry at `path`, or of its nearest ancestor that is written. */
  lineOf(path: YamlPath): number;
}

interface YamlOptions {
  /** Names the file in errors. */
  file: string;
  schema: Schema;
  /** The last of two equal keys wins, as in Helm. */
  allowDuplicateKeys?: boolean;
}

/** The line of the first marker that git leaves in a file which it could not merge. */
export function conflictLine(text: string): number | undefined {
  const marker = /^(<{7}|>{7})( |$)/m.exec(text);
  return marker ? text.slice(0, marker.index).split('\n').length : undefined;
}

/** A long text counts as several values, or a few aliases of it could fill the memory. */
const sizeOfText = (text: string) => text.length >> 4;

function expandedSize(value: unknown, sizes: Map<object, number>): number {
  if (typeof value === 'string') return 1 + sizeOfText(value);
  if (typeof value !== 'object' || value === null) return 1;
  const known = sizes.get(value);
  if (known !== undefined) return known;
  // A value that holds itself meets this entry before it is replaced.
  sizes.set(value, Infinity);
  const size = Object.entries(value).reduce((sum, [key, item]) => sum + sizeOfText(key) + expandedSize(item, sizes), 1);
  sizes.set(value, size);
  return size;
}

function explainSyntaxError(thrown: YAMLException, text: string): string {
  if (text.includes('\0')) return withWayOut('the file holds NUL bytes, as UTF-16 does', 'save it as UTF-8');
  const failed = thrown.mark?.line ?? 0;
  const lines = text.split('\n', failed + 1);
  if (/^ *\t/.test(lines[failed] ?? '')) return withWayOut('this line is indented with a tab', 'YAML needs spaces');
  // Such a line can pass for a key or a text, so that the parser fails only further down.
  const pasted = lines.findLastIndex((line) => /(^ *|[:-])\u00a0/.test(line));
  if (pasted >= 0) return withWayOut(`line ${pasted + 1} holds a no-break space (U+00A0)`, 'type an ordinary space');
  // These reasons quote the text, which may be a password.
  if (thrown.reason.startsWith('unidentified alias'))
    return withWayOut('not valid YAML: an alias has no anchor', 'quote a text that starts with *');
  if (/^(unknown \w+ tag|tag name|undeclared tag)/.test(thrown.reason))
    return withWayOut('not valid YAML: an unknown tag', 'quote a text that starts with !');
  return `not valid YAML: ${thrown.reason}`;
}

/** Parses every document, within the limits. Throws a `ProblemError` that has the file and line. */
export function parseYaml(text: string, { file, schema, allowDuplicateKeys }: YamlOptions): YamlDocument[] {
  let source: string;
  let events: Event[];
  let values: unknown[];
  try {
    ({ source, events } = readEvents(text, MAX_YAML_DEPTH));
    values = constructFromEvents(events, {
      source,
      schema,
      json: allowDuplicateKeys ?? false,
      maxAliases: MAX_YAML_ALIASES,
    });
  } catch (thrown) {
    if (!(thrown instanceof YAMLException)) throw thrown;
    const line = conflictLine(text);
    if (line)
      throw new ProblemError(
        error('yaml', withWayOut('not valid YAML: git left a merge conflict here', 'resolve it'), { file, line }),
      );
    throw new ProblemError(
      error('yaml', explainSyntaxError(thrown, text), { file, line: (thrown.mark?.line ?? 0) + 1 }),
    );
  }
  if (text.includes('*') && expandedSize(values, new Map()) > events.length + sizeOfText(text) + MAX_ALIASED_VALUES) {
    const message = withWayOut(
      `its aliases expand to more than ${MAX_ALIASED_VALUES} values`,
      'use fewer nested aliases',
    );
    throw new ProblemError(error('yaml', message, { file }));
  }
  const lineOf = lineFinder(source, events);
  return values.map((value, index) => ({ value, lineOf: (path) => lineOf([index, ...path]) }));
}
