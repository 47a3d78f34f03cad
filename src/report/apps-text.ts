import type { AppsReport } from '../model/apps-report.ts';
import { some } from '../model/wording.ts';
import {
  appsTally,
  barOf,
  remarksOf,
  type Section,
  type Spread,
  sectionsOf,
  shownProblems,
  spreadsOf,
  type Tone,
  wayBackOf,
} from './apps-outline.ts';
import type { Redacted } from './redact.ts';
import { indent, type Line, paragraph, printSections, problemLines, type Style } from './text-lines.ts';

const MAX_NAMES = 50;

const STYLES: Record<Tone, Style> = { good: 'green', pending: 'yellow', bad: 'red', neutral: 'bold' };

function spreadLines(spreads: readonly Spread[]): Line[] {
  if (spreads.length === 0) return [];
  const rows = [
    ['AppChart', 'Version', 'Current', 'Apps'],
    ...spreads.map((spread) => [spread.name, spread.version, barOf(spread), spread.parts.join(', ') || 'none']),
  ];
  const widths = [0, 1, 2].map((column) => Math.max(...rows.map((cells) => cells[column]?.length ?? 0)));
  return rows.map((cells, index) => ({
    text: cells.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join('  '),
    style: index === 0 ? 'dim' : undefined,
  }));
}

function sectionLines({ title, tone, groups }: Section): Line[] {
  const lines = groups.flatMap(({ subject, apps, reasons }) => [
    { text: `${subject}: ${some(apps, MAX_NAMES)}` },
    ...indent(reasons.flatMap((reason) => paragraph(reason))),
  ]);
  return [{ text: title, style: STYLES[tone] }, ...indent(lines)];
}

export function renderAppsText(report: Redacted<AppsReport>, { colour }: { colour: boolean }): string {
  return printSections(
    [
      report.target ? [{ text: `Target: ${report.target.name}`, style: 'dim' }] : [],
      spreadLines(spreadsOf(report)),
      ...sectionsOf(report).map(sectionLines),
      shownProblems(report).flatMap(problemLines),
      wayBackOf(report).flatMap((text) => paragraph(text)),
      remarksOf(report).flatMap((text) => paragraph(text, 'dim')),
      [{ text: appsTally(report), style: 'bold' }],
    ],
    colour,
  );
}
