// What a change of an AppChart does to the next deploy of each app that uses it.
import { isDeepStrictEqual } from 'node:util';
import { type App, appId } from '../model/appchart.ts';
import type { Chart } from '../model/chart.ts';
import { FIRST_WITH_FRESH_VALUES } from '../model/epinio-version.ts';
import type { Impact, ImpactGroup } from '../model/plan.ts';
import { byText, groupBy } from '../model/records.ts';
import { some } from '../model/wording.ts';
import type { Failure } from '../render/failure.ts';
import type { Helm } from '../render/helm.ts';
import type { Release } from '../render/release.ts';
import type { StableRender } from '../render/stable.ts';
import { actionsOf } from '../render/templates.ts';
import { externalSchemas } from '../render/values-schemas.ts';
import { breakages, contestedKeys, refusals } from './breaking.ts';
import { type Deploy, deployOf, neutralDeploy, renderDeploys, type Side } from './deploys.ts';
import { diffObjects } from './diff.ts';
import { notesOn } from './notes.ts';
import { pairUp } from './pairs.ts';
import { createRedactors, type Redactor } from './redactor.ts';
import { type Reuse, reuseOf } from './reuse.ts';
import { foldVersionLabels } from './version-labels.ts';

export interface ChartChange {
  /** A text says why the old chart cannot be had. The new one still has to render. */
  before: Side | string;
  after: Side;
  apps: readonly App[];
  epinioVersion?: string;
  showValues: boolean;
}

/** `reused` is the new chart with the old release's values, where those make a difference. */
interface Stages<T> {
  before: T | string;
  after: T;
  reused?: T;
}

/** What holds for all apps of a chart. */
interface Shared {
  reuse: Reuse | undefined;
  contested: ReadonlySet<string>;
}

type Effect = Omit<ImpactGroup, 'apps'>;

const FAILS = 'the chart does not render';
const REUSED = "with the old release's values, which Epinio reuses";
const MAYBE_REUSED = `with the old release's values, which Epinio before ${FIRST_WITH_FRESH_VALUES} reuses`;

function describe({ kind, cause, source, line }: Failure, quote: (text: string) => string): string {
  const place = source ? ` (${[source, line].filter(Boolean).join(':')})` : '';
  return `${kind === 'cut-off' ? cause : quote(cause)}${place}`;
}

function failedRender(failure: Failure, fact: string, redactor: Redactor): Effect {
  const [safe, whole] = [describe(failure, redactor.quote), describe(failure, redactor.show)];
  return { diff: '', breaking: [`${fact}: ${safe}`], notes: whole === safe ? [] : [`Helm said: ${whole}`] };
}

/** A text says why the app could not be compared. */
function effectOn(release: Release, results: Stages<StableRender>, { reuse, contested }: Shared, redactor: Redactor) {
  const { before, after, reused } = results;
  if (typeof before === 'string') return after.failure ? failedRender(after.failure, FAILS, redactor) : before;
  if (before.failure) return `the old chart does not render: ${describe(before.failure, redactor.show)}`;
  if (after.failure) return failedRender(after.failure, FAILS, redactor);
  const next = reused && reuse?.isCertain ? reused : after;
  if (next.failure) return failedRender(next.failure, `${FAILS} ${REUSED}`, redactor);

  const pairs = pairUp(before.stable, next.stable, release.namespace);
  const shown = foldVersionLabels(pairs);
  const notes = [...notesOn(pairs, redactor), ...shown.notes];
  if (reused?.failure) {
    notes.push(`${FAILS} ${MAYBE_REUSED}: ${describe(reused.failure, redactor.show)}`);
  } else if (reused && !isDeepStrictEqual(reused.stable, after.stable)) {
    const how = reuse?.isCertain ? REUSED : MAYBE_REUSED;
    notes.push(`${how}, new defaults and removed values do not reach an app that is deployed already`);
  }
  const breaking = [
    ...breakages(pairs, release, contested, redactor),
    ...refusals(before.objects, next.objects, release, redactor),
  ];
  return { diff: diffObjects(shown.pairs, redactor), breaking: [...new Set(breaking)], notes: [...new Set(notes)] };
}

function deploysOf(app: App, { before, after }: ChartChange, reuse: Reuse | undefined): Stages<Deploy> | undefined {
  const [old, current] = [typeof before === 'string' ? before : deployOf(app, before), deployOf(app, after)];
  return old && current ? { before: old, after: current, reused: reuse && deployOf(app, reuse) } : undefined;
}

function looksUp(chart: Chart): boolean {
  return actionsOf(chart).some(({ text }) => /(?<![.$\w"])lookup\s/.test(text));
}

function summarize(outcomes: readonly { id: string; effect: Effect | string }[], notes: readonly string[]): Impact {
  const groups: ImpactGroup[] = [];
  const gaps: string[] = [];
  for (const members of groupBy(outcomes, ({ effect }) => JSON.stringify(effect)).values()) {
    const apps = members.map(({ id }) => id);
    const effect = members[0]?.effect;
    if (typeof effect === 'string') gaps.push(`for ${some(apps)}, ${effect}`);
    else if (effect) groups.push({ apps, ...effect, notes: [...effect.notes, ...notes] });
  }
  groups.sort((a, b) => Math.sign(b.breaking.length) - Math.sign(a.breaking.length) || b.apps.length - a.apps.length);
  return gaps.length > 0 ? { groups, notCompared: gaps.join('; ') } : { groups };
}

export async function assessImpact(helm: Helm, change: ChartChange): Promise<Impact> {
  const { before, after, showValues } = change;
  const sides = typeof before === 'string' ? [after] : [before, after];
  const reuse = typeof before === 'string' ? undefined : reuseOf(before, after, change.epinioVersion);
  const apps = change.apps.toSorted(byText(appId)).map((app) => ({ app, deploys: deploysOf(app, change, reuse) }));
  const secretsOf = (app: App) =>
    [...sides.map(({ spec }) => spec.values), app.settings].flatMap(Object.values<string>);

  const hasSecrets = apps.some(({ app }) => secretsOf(app).length > 0);
  const neutral = hasSecrets ? [...new Set(sides.map(({ chart }) => chart))].map(neutralDeploy) : [];
  const wanted = apps
    .flatMap(({ deploys }) => [deploys?.before, deploys?.after, deploys?.reused])
    .filter((deploy) => typeof deploy === 'object');
  const resultOf = await renderDeploys(helm, [...wanted, ...neutral]);
  const objectsOf = (deploy: Deploy | undefined) => (deploy && resultOf(deploy).stable) ?? [];
  const redactorFor = createRedactors(sides, neutral.flatMap(objectsOf), showValues);

  const isLookingUp = looksUp(after.chart);
  const owners = apps.map(({ app, deploys }) => ({ namespace: app.namespace, objects: objectsOf(deploys?.after) }));
  // With lookup, a chart can leave out an object that another app has made.
  const shared = { reuse, contested: contestedKeys(isLookingUp ? [] : owners) };
  const outcomes = apps.map(({ app, deploys }) => {
    if (!deploys) return { id: appId(app), effect: 'Epinio refuses a setting' };
    const results = {
      before: typeof deploys.before === 'string' ? deploys.before : resultOf(deploys.before),
      after: resultOf(deploys.after),
      reused: deploys.reused && resultOf(deploys.reused),
    };
    const { release } = deploys.after;
    return { id: appId(app), effect: effectOn(release, results, shared, redactorFor(release, secretsOf(app))) };
  });
  return summarize(outcomes, [
    ...(isLookingUp ? ['the chart calls lookup, which finds nothing in a plan'] : []),
    ...externalSchemas(after.chart).map(
      (path) => `values were not checked against ${path}, which refers to a URL or a file`,
    ),
  ]);
}
