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
    const lineStart = before.lastIndexOf('\n') + 1;
    // js-yaml takes a tab beside a bracket or a comma for indentation.
    const tab = before.lastIndexOf('\t');
    if (tab >= lineStart && /^[\s[{]*$/.test(before.slice(tab))) return `${text.slice(0, tab)} ${text.slice(tab + 1)}`;
    // A line inside brackets or quotes, such as a closing ] below its key.
    return text.slice(0, lineStart) + INDENT + text.slice(lineStart);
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
