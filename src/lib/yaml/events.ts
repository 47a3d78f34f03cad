// Helm and kubectl read some YAML that the standard forbids, and people write it. It is put right as it is met.
import { type Event, parseEvents, YAMLException } from 'js-yaml';

/** Each repair parses the text again, so this many characters are parsed at most. */
const MAX_REPARSED = 20_000_000;
const MAX_REPAIRS = 2000;
const INDENT = ' '.repeat(64);

/** The same data on the same lines, or undefined when Helm would refuse it too. */
function repaired(text: string, { reason, mark }: YAMLException): string | undefined {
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
      const next = hasRoom && thrown instanceof YAMLException && repaired(source, thrown);
      if (!next) throw thrown;
      source = next;
    }
  }
}
