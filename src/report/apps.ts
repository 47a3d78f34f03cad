// The report of status and rollout, as text and as Markdown.

import { type AppChartRow, type AppRow, type AppsReport, isLeftOut, UNDER_WAY } from '../model/apps-report.ts';
import { hasErrors, type Problem, warning } from '../model/problem.ts';
import { groupBy } from '../model/records.ts';
import { alignColumns, count, listSome } from '../model/wording.ts';
import {
  bullets,
  code,
  message,
  names,
  paragraphs,
  prose,
  renderFirst,
  renderToFit,
  type SizeLimits,
  table,
} from './markdown-text.ts';
import type { Redacted } from './redact.ts';
import { describeEvidence } from './summary.ts';
import { indent, type Line, paragraph, printSections, problemLines, type Style } from './text-lines.ts';

type Tone = 'good' | 'pending' | 'bad' | 'neutral';

/** How the apps of one AppChart are spread over versions. */
interface VersionCounts {
  name: string;
  version: string;
  /** Without those that are not deployed, which run nothing that could be out of date. */
  apps: number;
  current: number;
  /** Such as `12 on 1.1.0` and `3 on 1.0.0`. */
  parts: string[];
}

/** Apps of which the same is to be said. */
interface AppGroup {
  /** Such as `web, 1.0.0 -> 1.1.0`. */
  subject: string;
  apps: string[];
  reasons: string[];
}

interface Section {
  title: string;
  tone: Tone;
  groups: AppGroup[];
}

/** The chart's name shows only where it is not that of the AppChart's chart. */
function describeDeployed(
  { deployed, deployedChart }: AppRow,
  { chart }: Partial<AppChartRow> = {},
): string | undefined {
  return deployed && chart && chart !== deployedChart ? `${deployedChart} ${deployed}` : deployed;
}

function countVersions({ command, appCharts, apps }: AppsReport): VersionCounts[] {
  const users = groupBy(apps, ({ appChart }) => appChart);
  return (command === 'status' ? appCharts : []).map((appChart) => {
    const own = users.get(appChart.name) ?? [];
    const partOf = (row: AppRow) => {
      if (!row.deployed) return row.state === 'not-deployed' ? 'not deployed' : 'not known';
      return `on ${describeDeployed(row, appChart)}${row.reasonCodes.includes('other-values') ? ' with other values' : ''}`;
    };
    const parts = [...groupBy(own, partOf)].sort(([a], [b]) => b.localeCompare(a, 'en', { numeric: true }));
    return {
      name: appChart.name,
      version: own.some(({ reasonCodes }) => reasonCodes.includes('appchart-absent'))
        ? '(missing)'
        : (appChart.version ?? ''),
      apps: own.filter(({ state }) => state !== 'not-deployed').length,
      current: own.filter(({ state }) => state === 'current').length,
      parts: parts.map(([part, members]) => `${members.length} ${part}`),
    };
  });
}

function drawBar({ apps, current }: VersionCounts, width = 10): string {
  if (apps === 0) return '';
  // A full bar means all, and an empty one none.
  const filled = Math.max(Math.min(current, 1), Math.floor((width * current) / apps));
  return '█'.repeat(filled) + '░'.repeat(width - filled);
}

const WOULD_BREAK = 'Left out, since the deploy would break';

type Heading = [title: string, tone: Tone];

function statusHeading({ state, nextDeploy, health, reasonCodes }: AppRow): Heading | undefined {
  if (nextDeploy === 'breaks') return ['Next deploy breaks', 'bad'];
  if (health === 'unhealthy') return ['Unhealthy', 'bad'];
  if (state === 'behind') return ['Behind', 'pending'];
  if (reasonCodes.includes('old-pods')) return ['Old Pods still run', 'pending'];
  if (state === 'unknown' || nextDeploy === 'unknown') return ['Not known', 'neutral'];
  const isHealthUnseen = reasonCodes.includes('pod-identity') || reasonCodes.includes('health-unread');
  return isHealthUnseen ? ['Health not known', 'neutral'] : undefined;
}

function rolloutHeading({ state, nextDeploy, wave, outcome, reasonCodes }: AppRow): Heading | undefined {
  if (outcome === 'failed') return [reasonCodes.includes(UNDER_WAY) ? 'Still under way' : 'Failed', 'bad'];
  if (outcome === 'done') return ['Deployed', 'good'];
  if (wave) return outcome ? ['Not touched', 'neutral'] : [`Wave ${wave}`, 'pending'];
  if (nextDeploy === 'breaks') return [state === 'current' ? 'Next deploy breaks' : WOULD_BREAK, 'bad'];
  return state === 'current' ? undefined : ['Left out', 'neutral'];
}

const ORDER = [
  'Still under way',
  'Failed',
  'Deployed',
  'Wave',
  'Next deploy breaks',
  'Unhealthy',
  'Behind',
  'Old Pods',
  'Not',
  'Health not known',
  WOULD_BREAK,
  'Left out',
];

/** Such as `web, 1.0.0 -> 1.1.0`, or `web 1.0.0 -> web-2 2.0.0` for an app that is to move. */
function describeSubject(row: AppRow, appChart: AppChartRow | undefined): string {
  const joined = (separator: string, ...parts: (string | false | undefined)[]) =>
    [...new Set(parts.filter(Boolean))].join(separator);
  if (appChart && appChart.name !== row.appChart) {
    return `${joined(' ', row.appChart, row.deployed)} -> ${joined(' ', appChart.name, row.target)}`;
  }
  return joined(
    ', ',
    row.appChart,
    joined(' -> ', describeDeployed(row, appChart), row.state === 'behind' && row.target),
  );
}

function buildSections({ command, apps, appCharts }: AppsReport): Section[] {
  const byName = new Map(appCharts.map((each) => [each.name, each]));
  const entries = apps.flatMap((row) => {
    const heading = command === 'status' ? statusHeading(row) : rolloutHeading(row);
    // A move lists only the AppChart where its apps go.
    const appChart = byName.get(row.appChart) ?? (command === 'rollout' ? appCharts[0] : undefined);
    return heading ? [{ row, heading, subject: describeSubject(row, appChart) }] : [];
  });
  const rank = (title: string) => ORDER.findIndex((start) => title.startsWith(start));
  return [...groupBy(entries, ({ heading }) => heading[0])]
    .sort(([a], [b]) => rank(a) - rank(b) || a.localeCompare(b, 'en', { numeric: true }))
    .map(([title, members]) => ({
      title: `${title} (${members.length})`,
      tone: members[0]?.heading[1] ?? 'neutral',
      groups: [...groupBy(members, ({ subject, row }) => JSON.stringify([subject, row.reasons])).values()].map(
        (alike) => ({
          subject: alike[0]?.subject ?? '',
          apps: alike.map(({ row }) => row.app),
          reasons: alike[0]?.row.reasons ?? [],
        }),
      ),
    }));
}

/** The sections give each app's reasons, so one warning stands for all the apps that are left out. */
function shownProblems({ problems, apps }: AppsReport): Problem[] {
  const others = problems.filter(({ rule }) => rule !== 'left-out');
  if (others.length === problems.length) return problems;
  const names = apps.filter(isLeftOut).map(({ app }) => app);
  return [...others, warning('left-out', `${count(names.length, 'app')} left out: ${listSome(names)}`)];
}

function wayBackLines({ wayBack }: AppsReport): string[] {
  return wayBack ? [`The way back: ${wayBack}`] : [];
}

function listRemarks({ notes, evidence, apps }: AppsReport): string[] {
  // The evidence is that of the forecast. After real deploys, "dry-run" would read as if there had been none.
  const hasDeployed = apps.some(({ outcome }) => outcome === 'done' || outcome === 'failed');
  return [...notes.map((note) => `Note: ${note}`), ...(evidence && !hasDeployed ? [describeEvidence(evidence)] : [])];
}

function rolloutLead(apps: readonly AppRow[], hasFailed: boolean): string {
  if (!hasFailed) return apps.some(({ wave }) => wave) ? 'Rollout' : 'Nothing to deploy';
  if (!apps.some(({ outcome }) => outcome)) return 'Rollout cannot start';
  return apps.every(({ outcome }) => outcome === 'skipped') ? 'Nothing was deployed' : 'Rollout stopped';
}

/** One sentence. A run that failed never reads as having nothing to do. */
function appsTally({ command, apps, problems }: AppsReport): string {
  if (hasErrors(problems) && apps.length === 0) return command === 'status' ? 'No status.' : 'Nothing was deployed.';
  const counts = (tests: Record<string, (row: AppRow) => unknown>) =>
    Object.entries(tests).flatMap(([word, test]) => {
      const amount = apps.filter(test).length;
      return amount > 0 ? [`${amount} ${word}`] : [];
    });
  if (command === 'status') {
    const states = counts({
      current: ({ state }) => state === 'current',
      behind: ({ state }) => state === 'behind',
      'not deployed': ({ state }) => state === 'not-deployed',
      'not known': ({ state }) => state === 'unknown',
    });
    const troubles = counts({
      unhealthy: ({ health }) => health === 'unhealthy',
      'would break at the next deploy': ({ nextDeploy }) => nextDeploy === 'breaks',
    });
    return `${[[count(apps.length, 'app'), states.join(', ')].filter(Boolean).join(': '), ...troubles].join('; ')}.`;
  }
  const waves = new Set(apps.flatMap(({ wave }) => wave ?? []));
  const parts = counts({
    [`to deploy in ${count(waves.size, 'wave')}`]: ({ wave, outcome }) => wave && !outcome,
    deployed: ({ outcome }) => outcome === 'done',
    failed: ({ outcome, reasonCodes }) => outcome === 'failed' && !reasonCodes.includes(UNDER_WAY),
    'under way': ({ reasonCodes }) => reasonCodes.includes(UNDER_WAY),
    'not touched': ({ wave, outcome }) => wave && outcome === 'skipped',
    'left out': isLeftOut,
    'already current': ({ wave, state }) => !wave && state === 'current',
  });
  return `${rolloutLead(apps, hasErrors(problems))}: ${parts.join(', ') || 'no apps'}.`;
}

const MAX_NAMES = 50;

const STYLES: Record<Tone, Style> = { good: 'green', pending: 'yellow', bad: 'red', neutral: 'bold' };

function versionLines(versions: readonly VersionCounts[]): Line[] {
  if (versions.length === 0) return [];
  const rows = [
    ['AppChart', 'Version', 'Current', 'Apps'],
    ...versions.map((counts) => [counts.name, counts.version, drawBar(counts), counts.parts.join(', ') || 'none']),
  ];
  return alignColumns(rows).map((text, index) => ({ text, style: index === 0 ? 'dim' : undefined }));
}

function sectionLines({ title, tone, groups }: Section): Line[] {
  const lines = groups.flatMap(({ subject, apps, reasons }) => [
    { text: `${subject}: ${listSome(apps, MAX_NAMES)}` },
    ...indent(reasons.flatMap((reason) => paragraph(reason))),
  ]);
  return [{ text: title, style: STYLES[tone] }, ...indent(lines)];
}

export function renderAppsText(report: Redacted<AppsReport>, { colour }: { colour: boolean }): string {
  return printSections(
    [
      report.target ? [{ text: `Target: ${report.target.name}`, style: 'dim' }] : [],
      versionLines(countVersions(report)),
      ...buildSections(report).map(sectionLines),
      shownProblems(report).flatMap(problemLines),
      wayBackLines(report).flatMap((text) => paragraph(text)),
      listRemarks(report).flatMap((text) => paragraph(text, 'dim')),
      [{ text: appsTally(report), style: 'bold' }],
    ],
    colour,
  );
}

const SIGNS: Record<Tone, string> = { good: '🟢', pending: '🟡', bad: '⛔', neutral: '⚪' };

function versionTable(versions: readonly VersionCounts[], limits: SizeLimits): string | false {
  const columns: Record<string, (counts: VersionCounts) => string> = {
    AppChart: ({ name }) => code(name),
    Version: ({ version }) => code(version),
    Current: drawBar,
    Apps: ({ parts }) => prose(parts.join(', ') || 'none'),
  };
  return versions.length > 0 && table(columns, versions, limits.rows);
}

function groupEntry({ subject, apps, reasons }: AppGroup, limits: SizeLimits): string {
  const causes = renderFirst(reasons, limits.entries, (reason) => message(reason, limits));
  return [`${code(subject)}: ${names(apps, limits.entries)}`, ...causes].join('\n  - ');
}

/** GitHub-flavoured Markdown. To fit `maxLength`, lists of names are cut first and errors last. */
export function renderAppsMarkdown(report: Redacted<AppsReport>, maxLength = Infinity): string {
  const [versions, sections] = [countVersions(report), buildSections(report)];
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
      ...wayBackLines(report).map((text) => message(text, limits)),
      versionTable(versions, limits),
      ...sections.flatMap(({ title, tone, groups }) => [
        `#### ${SIGNS[tone]} ${title}`,
        bullets(groups, tone === 'bad' ? limits.blockers : limits.remarks, (group) => groupEntry(group, limits)),
      ]),
      ...listRemarks(report).map((remark) => message(remark, limits)),
    );
  return renderToFit(maxLength, 'All of it is in the file that the output `report-file` names.', render);
}
