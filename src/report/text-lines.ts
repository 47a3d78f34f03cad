import { styleText } from 'node:util';
import type { Problem } from '../model/problem.ts';
import { plainLine } from './redact.ts';
import { describeProblem, indentLaterLines, ruleToShow } from './summary.ts';

export type Style = 'green' | 'yellow' | 'red' | 'magenta' | 'cyan' | 'dim' | 'bold';

/** A line is kept apart from its style until it has been made safe. */
export interface Line {
  text: string;
  style?: Style;
}

const BLANK: Line = { text: '' };

export function indent(lines: Line[], by = 4): Line[] {
  return lines.map((line) => ({ ...line, text: `${' '.repeat(by)}${line.text}` }));
}

export function paragraph(text: string, style?: Style): Line[] {
  return indentLaterLines(text)
    .split('\n')
    .map((line) => ({ text: line, style }));
}

export function problemLines(problem: Problem): Line[] {
  const tag = [ruleToShow(problem), problem.chart].filter(Boolean).join(', ');
  const [fact, ...rest] = describeProblem(problem).split('\n');
  return paragraph(
    [`${fact}${tag && ` [${tag}]`}`, ...rest].join('\n'),
    problem.severity === 'error' ? 'red' : 'yellow',
  );
}

export function printSections(sections: readonly Line[][], colour: boolean): string {
  const paint = ({ text, style }: Line) =>
    colour && style ? styleText(style, plainLine(text), { validateStream: false }) : plainLine(text);
  const lines = sections.filter((section) => section.length > 0).flatMap((section) => [BLANK, ...section]);
  return `${lines.slice(1).map(paint).join('\n')}\n`;
}
