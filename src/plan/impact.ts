// Writes the verdicts on apps into the plan: apps that change alike form one group.

import type { App } from '../model/appchart.ts';
import { appId, type DeclaredAppChart } from '../model/appchart.ts';
import { blamesChange, type Fault, type Finding, type Gap, isFault, isGap } from '../model/finding.ts';
import type { Impact, ImpactGroup } from '../model/plan.ts';
import { type Problem, warning } from '../model/problem.ts';
import { describeReason } from '../model/reason.ts';
import { groupBy } from '../model/records.ts';
import type { Verdict } from '../model/verdict.ts';
import { listSome } from '../model/wording.ts';

/** Puts back the names that all of `apps` have in common, since a placeholder then only hides them. */
function withNames(text: string, apps: readonly App[]): string {
  const names: Record<string, (app: App) => string[]> = {
    '<app>': ({ name }) => [name],
    '<namespace>': ({ namespace }) => [namespace],
    '<domain>': ({ routes }) => routes.map((route) => route.split('/')[0] ?? ''),
  };
  return Object.entries(names).reduce((result, [placeholder, namesOf]) => {
    const [only, ...others] = result.includes(placeholder) ? new Set(apps.flatMap(namesOf)) : [];
    return only && others.length === 0 ? result.replaceAll(placeholder, () => only) : result;
  }, text);
}

/** Each wanted finding once, with the apps that have it. */
export function groupByFinding<Wanted extends Finding>(
  verdicts: readonly Verdict[],
  isWanted: (found: Finding) => found is Wanted,
) {
  const entries = verdicts.flatMap(({ app, findings }) =>
    findings.filter(isWanted).map((finding) => ({ finding, app })),
  );
  return [...groupBy(entries, ({ finding }) => finding.fact)].map(([fact, members]) => {
    const apps = members.map(({ app }) => app);
    return { finding: { ...(members[0]?.finding as Wanted), fact: withNames(fact, apps) }, apps: apps.map(appId) };
  });
}

/** What is said of one app. */
interface GroupEntry {
  app: App;
  diff: string;
  findings: readonly Finding[];
}

/** Joins the apps of which the same is said. A diff is large, so it is not made part of a key. */
function groupAlike(entries: readonly GroupEntry[]): Required<ImpactGroup>[] {
  return [...groupBy(entries, ({ diff }) => diff).values()]
    .flatMap((alike) => [
      ...groupBy(alike, ({ findings }) => JSON.stringify(findings.map(({ fact }) => fact))).values(),
    ])
    .map((members) => {
      const { diff, findings } = members[0] as GroupEntry;
      const apps = members.map(({ app }) => app);
      const texts = (kind: Finding['kind']) =>
        findings.filter((each) => each.kind === kind).map(({ fact }) => withNames(fact, apps));
      const risks = texts('risk');
      return {
        apps: apps.map(appId),
        diff: withNames(diff, apps),
        breaking: texts('fault'),
        notes: [...risks, ...texts('note')],
        risks,
      };
    })
    .sort((a, b) => Math.sign(b.breaking.length) - Math.sign(a.breaking.length) || b.apps.length - a.apps.length);
}

const hasEffect = ({ diff, findings }: Verdict) => diff !== undefined || findings.some(blamesChange);

/** `doubt` says why there may be more apps, for which nothing was rendered. */
export function buildImpact(verdicts: readonly Verdict[], doubt?: string): Impact {
  const isShown = (verdict: Verdict) => hasEffect(verdict) || verdict.findings.some(({ kind }) => kind === 'risk');
  const effects = verdicts.filter(isShown).map(({ app, diff = '', findings }) => ({
    app,
    diff,
    findings: findings.filter((each) => !isGap(each) && !happensAnyway(each)),
  }));
  const groups = groupAlike(effects).map(({ risks, ...group }) => ({ ...group, ...(risks.length > 0 && { risks }) }));
  const behind = verdicts.flatMap(({ app, pending }) =>
    pending ? [{ app, diff: pending.diff, findings: pending.risks }] : [],
  );
  const pending = groupAlike(behind).map(({ apps, diff, risks }) => ({ apps, diff, risks }));
  const unseen = groupByFinding(
    verdicts.filter((verdict) => !hasEffect(verdict)),
    isGap,
  );
  const gaps = unseen.map(
    ({ apps, finding }) => `${apps.length < verdicts.length ? `for ${listSome(apps)}, ` : ''}${finding.fact}`,
  );
  const notCompared = gaps.join('\n') || doubt;
  return { groups, ...(pending.length > 0 && { pending }), ...(notCompared && { notCompared }) };
}

const happensAnyway = (found: Finding): found is Fault => isFault(found) && !blamesChange(found);

/** A failure is among the change's reasons, and the impact says what was not compared. */
const isOtherLimit = (found: Finding): found is Gap => found.kind === 'limit' && found.code !== 'not-compared';

export function buildWarnings(verdicts: readonly Verdict[], { name, place }: DeclaredAppChart): Problem[] {
  const failing = groupByFinding(verdicts, happensAnyway).map(({ apps, finding }) =>
    warning(
      'fails-anyway',
      `the next deploy of ${listSome(apps, 20)} fails with or without this change: ${describeReason(finding)}`,
    ),
  );
  const limits = groupByFinding(verdicts, isOtherLimit).map(({ apps, finding }) =>
    warning('not-checked', `not checked for ${listSome(apps)}: ${describeReason(finding)}`),
  );
  return [...failing, ...limits].map((problem) => ({ ...problem, ...place, chart: name }));
}
