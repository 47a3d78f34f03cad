// The little that is read from the templates' text.
import type { Chart } from '../model/chart.ts';

const STRING = /"(?:[^"\\\n]|\\.)*"|`[^`]*`/.source;
const ACTION = new RegExp(`\\{\\{-?\\s*/\\*[^]*?\\*/|\\{\\{(?:${STRING}|(?!\\{\\{)[^"\`])*?\\}\\}`, 'g');
const IS_COMMENT = /^\{\{-?\s*\/\*/;

export interface Action {
  /** From the chart's root. */
  path: string;
  line: number;
  /** With its braces. */
  text: string;
}

/** The files that Helm may run as templates, those of subcharts included. Values count, because of `tpl`. */
function sourcesOf(chart: Chart): [path: string, text: string][] {
  return [...chart.files]
    .filter(([path]) => /^(charts\/[^/]+\/)*(templates\/|values\.yaml$)/.test(path))
    .map(([path, bytes]) => [path, bytes.toString()]);
}

export function actionsOf(chart: Chart): Action[] {
  return sourcesOf(chart).flatMap(([path, source]) => {
    let line = 1;
    let counted = 0;
    return [...source.matchAll(ACTION)].flatMap(({ 0: text, index }) => {
      line += source.slice(counted, index).split('\n').length - 1;
      counted = index;
      return IS_COMMENT.test(text) ? [] : [{ path, line, text }];
    });
  });
}

export function withFiles(chart: Chart, files: Iterable<readonly [string, string | Buffer | undefined]>): Chart {
  const changed = new Map(chart.files);
  for (const [path, content] of files) {
    if (content === undefined) changed.delete(path);
    else changed.set(path, typeof content === 'string' ? Buffer.from(content) : content);
  }
  return { ...chart, files: changed };
}

/** Replaces `code` where it is code: inside actions and outside strings. Undefined when it is nowhere. */
export function rewriteCode(chart: Chart, code: RegExp, change: (found: string) => string): Chart | undefined {
  const pattern = new RegExp(`(${STRING})|${code.source}`, 'g');
  const rewrite = (action: string) =>
    IS_COMMENT.test(action) ? action : action.replace(pattern, (found, quoted) => quoted ?? change(found));
  const changed = sourcesOf(chart).flatMap(([path, source]) => {
    const text = path.includes('templates/') && code.test(source) ? source.replace(ACTION, rewrite) : source;
    return text === source ? [] : [[path, text] as const];
  });
  return changed.length > 0 ? withFiles(chart, changed) : undefined;
}
