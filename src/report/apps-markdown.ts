import type { AppsReport } from '../model/apps-report.ts';
import {
  appsTally,
  barOf,
  type Group,
  remarksOf,
  type Spread,
  sectionsOf,
  shownProblems,
  spreadsOf,
  type Tone,
  wayBackOf,
} from './apps-outline.ts';
import {
  bullets,
  code,
  firstOf,
  fittingLimits,
  message,
  NO_LIMITS,
  names,
  paragraphs,
  prose,
  type SizeLimits,
} from './markdown-text.ts';
import type { Redacted } from './redact.ts';

const SIGNS: Record<Tone, string> = { good: '🟢', pending: '🟡', bad: '⛔', neutral: '⚪' };

function spreadTable(spreads: readonly Spread[], limits: SizeLimits): string | false {
  const row = (cells: string[]) => `| ${cells.join(' | ')} |`;
  const rows = firstOf(spreads, limits.rows, (spread) =>
    row([code(spread.name), code(spread.version), barOf(spread), prose(spread.parts.join(', ') || 'none')]),
  );
  const titles = ['AppChart', 'Version', 'Current', 'Apps'];
  return spreads.length > 0 && [row(titles), row(titles.map(() => '---')), ...rows].join('\n');
}

function groupEntry({ subject, apps, reasons }: Group, limits: SizeLimits): string {
  const causes = firstOf(reasons, limits.entries, (reason) => message(reason, limits));
  return [`${code(subject)}: ${names(apps, limits.entries)}`, ...causes].join('\n  - ');
}

/** GitHub-flavoured Markdown. To fit `maxLength`, lists of names are cut first and errors last. */
export function renderAppsMarkdown(report: Redacted<AppsReport>, maxLength = Infinity): string {
  const [spreads, sections] = [spreadsOf(report), sectionsOf(report)];
  const render = (limits: SizeLimits) =>
    paragraphs(
      `### chartsync ${report.command}`,
      `**${appsTally(report)}**`,
      report.target && `Target: ${message(report.target.name, limits)}`,
      bullets(
        shownProblems(report),
        limits.blockers,
        (each) => `**${each.severity}:** ${message(each.message, limits)}`,
      ),
      ...wayBackOf(report).map((text) => message(text, limits)),
      spreadTable(spreads, limits),
      ...sections.flatMap(({ title, tone, groups }) => [
        `#### ${SIGNS[tone]} ${title}`,
        bullets(groups, tone === 'bad' ? limits.blockers : limits.remarks, (group) => groupEntry(group, limits)),
      ]),
      ...remarksOf(report).map((remark) => message(remark, limits)),
    );
  const whole = `${render(NO_LIMITS)}\n`;
  if (Buffer.byteLength(whole) <= maxLength) return whole;
  const notice = '**This report is cut to fit.** All of it is in the file that the output `report-file` names.\n';
  const renderCut = (limits: SizeLimits) => paragraphs(render(limits), notice);
  const limits = fittingLimits(maxLength, renderCut);
  return limits ? renderCut(limits) : notice;
}
