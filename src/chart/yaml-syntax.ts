// Valid YAML that Helm's parser refuses. Files are pushed as they are, so it would fail every deploy.
import { isUtf8 } from 'node:buffer';
import { COLLECTION_STYLE, EVENT_ID, type Event, SCALAR_STYLE, type ScalarEvent } from 'js-yaml';
import { MAX_YAML_DEPTH, readEvents } from '../lib/yaml.ts';
import { decodeText } from '../model/bytes.ts';
import { error, ProblemError, withWayOut } from '../model/problem.ts';

interface SyntaxFault {
  offset: number;
  message: string;
}

const TAB = withWayOut('Helm does not take a tab here', 'use spaces');
const UNPRINTABLE = /[^\t\n\r -~\x85\xa0-\ufffd]/;
/** Most files have none of what `findFaults` looks for, and need no second parse. */
const SUSPECT = /[\t?\\\x85\u2028\u2029]|&[\w-]*[^\w\s&-]|[[{,]\s*:|\.(inf|nan)\b/i;
const COMMENT_LINES = /^ *#.*/gm;

function find(pattern: RegExp, text: string, start: number, message: string): SyntaxFault[] {
  const match = pattern.exec(text);
  return match ? [{ offset: start + match.index + match[0].length - 1, message }] : [];
}

function scalarFaults(source: string, scalar: ScalarEvent, inBrackets: boolean): SyntaxFault[] {
  const text = source.slice(scalar.valueStart, scalar.valueEnd);
  const look = (pattern: RegExp, message: string) => find(pattern, text, scalar.valueStart, message);
  switch (scalar.style) {
    case SCALAR_STYLE.SINGLE_QUOTED:
      return [];
    case SCALAR_STYLE.DOUBLE_QUOTED:
      return look(
        /(?<!\\)(\\\\)*\\(\/|u[dD][89a-fA-F])/,
        withWayOut('Helm does not know this escape', 'write the character itself'),
      );
    case SCALAR_STYLE.PLAIN:
      return [
        ...look(
          /[\x85\u2028\u2029]./,
          withWayOut('this line holds a Unicode line separator', 'type an ordinary space'),
        ),
        ...look(
          /^([+-]?\.(inf|Inf|INF)|\.(nan|NaN|NAN))$/,
          withWayOut(`Helm has no number ${text}`, 'put it in quotes'),
        ),
        ...(inBrackets ? look(/^:|\?/, 'inside [ ] or { }, Helm needs quotes round text with ? or a leading :') : []),
      ];
    default: {
      const isIndentGiven = /[|>][+-]?\d/.test(source.slice(Math.max(0, scalar.valueStart - 6), scalar.valueStart));
      const tooEarly = new RegExp(`^ {0,${Math.max(scalar.indent - 1, 0)}}\\t`, 'm');
      return [...(isIndentGiven ? [] : look(/^[ \r\n]*\t/, TAB)), ...look(tooEarly, TAB)];
    }
  }
}

/** Between two values, Helm takes a tab for indentation unless brackets are open or unquoted text may go on. */
function gapFaults(source: string, start: number, end: number, brackets: number, textIndent?: number): SyntaxFault[] {
  const gap = source.slice(start, end);
  if (!gap.includes('\t')) return [];
  const bare = gap.replace(/#.*/g, (comment) => '#'.repeat(comment.length));
  const closing = [...bare.matchAll(/[\]}]/g)][brackets - 1];
  if (brackets > 0 && !closing) return [];
  const blankUntil = textIndent === undefined ? 0 : bare.length - bare.trimStart().length;
  const tab = [...bare.matchAll(/^[ -]*\t/gm)].find(({ index, 0: lead }) => {
    const startsLine = index > 0 || start === 0 || source[start - 1] === '\n';
    const mayGoOn = index + lead.length <= blankUntil && lead.length - 1 > (textIndent ?? 0);
    return startsLine && !mayGoOn && index >= (closing?.index ?? 0);
  });
  return tab ? [{ offset: start + tab.index, message: TAB }] : [];
}

function* findFaults(source: string, events: readonly Event[]): Generator<SyntaxFault> {
  const open: { isFlow: boolean; column: number }[] = [];
  const brackets = () => open.filter(({ isFlow }) => isFlow).length;
  let last: { end: number; brackets: number; textIndent?: number } = { end: 0, brackets: 0 };
  const upTo = (end: number) => gapFaults(source, last.end, end, last.brackets, last.textIndent);

  for (const event of events) {
    if (event.type === EVENT_ID.POP) open.pop();
    if (event.type === EVENT_ID.POP || event.type === EVENT_ID.DOCUMENT) continue;
    const anchor = source.slice(event.anchorStart, event.anchorEnd);
    yield* find(/[^\w-]/, anchor, event.anchorStart, "Helm allows only letters, digits, - and _ in an anchor's name");
    if (event.type === EVENT_ID.SCALAR && event.valueStart >= 0) {
      yield* upTo(event.valueStart);
      yield* scalarFaults(source, event, brackets() > 0);
      const textIndent = event.style === SCALAR_STYLE.PLAIN ? open.at(-1)?.column : undefined;
      last = { end: event.valueEnd, brackets: brackets(), textIndent };
    } else if (event.type === EVENT_ID.MAPPING || event.type === EVENT_ID.SEQUENCE) {
      const isFlow = event.style === COLLECTION_STYLE.FLOW;
      open.push({ isFlow, column: isFlow ? 0 : event.start - source.lastIndexOf('\n', event.start) - 1 });
      if (!isFlow) continue;
      yield* upTo(event.start);
      last = { end: event.start, brackets: brackets() };
    }
  }
  yield* upTo(source.length);
}

/** For a file that we can parse: throws a `ProblemError` for the first thing that would keep Helm from it. */
export function assertHelmSyntax(bytes: Buffer, file: string): void {
  function refuse(rule: string, text: string, { offset, message }: SyntaxFault): never {
    throw new ProblemError(error(rule, message, { file, line: text.slice(0, offset).split('\n').length }));
  }
  const text = decodeText(bytes);
  const [misread] = [
    ...(isUtf8(bytes)
      ? []
      : find(/\ufffd/, text, 0, withWayOut('this line is not UTF-8, which Helm needs', 'save it as UTF-8'))),
    ...find(UNPRINTABLE, text, 0, withWayOut('this line holds a control character, which Helm refuses', 'remove it')),
  ];
  if (misread) refuse('encoding', text, misread);
  if (!SUSPECT.test(text.replace(COMMENT_LINES, ''))) return;
  const { source, events } = readEvents(text, MAX_YAML_DEPTH);
  const [fault] = findFaults(source, events);
  if (fault) refuse('yaml', source, fault);
}
