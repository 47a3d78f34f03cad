// The little that is read from the templates' text.
import { isUtf8 } from 'node:buffer';
import type { Chart } from '../model/chart.ts';
import { withFiles } from '../model/chart.ts';

export const STRING = /"(?:[^"\\\n]|\\.)*"|`[^`]*`/.source;
const ACTION = new RegExp(`\\{\\{-?\\s*/\\*[^]*?\\*/|\\{\\{(?:${STRING}|(?!\\{\\{)[^"\`])*?\\}\\}`, 'g');
const IS_COMMENT = /^\{\{-?\s*\/\*/;

export interface TemplateAction {
  /** From the chart's root. */
  path: string;
  line: number;
  /** With its braces. */
  text: string;
}

export const TEMPLATE = /^(charts\/[^/]+\/)*templates\//;

/** The files that Helm may run as templates, those of subcharts included. With `tpl`, that can be any. */
function listSources(chart: Chart): [path: string, text: string][] {
  const texts = [...chart.files]
    .filter(([, bytes]) => bytes.includes('{{') && isUtf8(bytes))
    .map(([path, bytes]): [string, string] => [path, bytes.toString()]);
  const templates = texts.filter(([path]) => TEMPLATE.test(path));
  const usesTpl = templates.some(([, text]) => /(?<![.$\w])tpl\s/.test(text));
  return usesTpl ? texts.filter(([path]) => !/\.md$/i.test(path)) : templates;
}

export function parseActions(chart: Chart): TemplateAction[] {
  return listSources(chart).flatMap(([path, source]) => {
    let line = 1;
    let counted = 0;
    return [...source.matchAll(ACTION)].flatMap(({ 0: text, index }) => {
      line += source.slice(counted, index).split('\n').length - 1;
      counted = index;
      return IS_COMMENT.test(text) ? [] : [{ path, line, text }];
    });
  });
}

/** Calls `change` for each action, in order. Undefined when that changes nothing. */
export function rewriteActions(chart: Chart, change: (action: string, path: string) => string): Chart | undefined {
  const changed = listSources(chart).flatMap(([path, source]) => {
    const text = source.replace(ACTION, (action) => (IS_COMMENT.test(action) ? action : change(action, path)));
    return text === source ? [] : [[path, text] as const];
  });
  return changed.length > 0 ? withFiles(chart, changed) : undefined;
}

/** Replaces `code` where it is code: inside actions and outside strings. Undefined when it is nowhere. */
export function rewriteCode(chart: Chart, code: RegExp, change: (found: string) => string): Chart | undefined {
  const pattern = new RegExp(`(${STRING})|${code.source}`, 'g');
  let isFound = false;
  const replace = (found: string, quoted: string | undefined) => {
    isFound ||= quoted === undefined;
    return quoted ?? change(found);
  };
  const changed = rewriteActions(chart, (action) => action.replace(pattern, replace));
  return isFound ? (changed ?? chart) : undefined;
}
