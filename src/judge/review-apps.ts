// What a change does to the apps that use the AppChart, and to the first install of a new one.

import { textAt } from '../lib/data.ts';
import type { App } from '../model/appchart.ts';
import type { Chart } from '../model/chart.ts';
import { type Evidence, SAMPLES_ONLY } from '../model/evidence.ts';
import type { BreakCode } from '../model/finding.ts';
import { type Problem, warning } from '../model/problem.ts';
import { reason, sentenceOf } from '../model/reason.ts';
import type { Inquiry, Review } from '../model/review.ts';
import type { Verdict } from '../model/verdict.ts';
import { some } from '../model/wording.ts';
import { byReason, impactOf } from './impact.ts';
import { type Judge, judgeDeploys, type Question } from './judge.ts';

export interface AppsReview extends Pick<Review, 'impact' | 'problems' | 'waysOut' | 'breaksNewApps'> {
  notes: string[];
}

const NEW_APP = 'zq7newapplication';
const MIN_NAME_LENGTH = 3;

/** A new AppChart may be meant for other namespaces than the one that it was tried in. */
const OF_THE_NAMESPACE: readonly BreakCode[] = [
  'object-refused',
  'name-taken',
  'pod-refused',
  'pod-unschedulable',
  'reference-missing',
];

/** One with no settings, and one with those of the app that has most. No name is longer than a real app's. */
export function newAppsFor({ declared, apps }: Inquiry, namespace: string): App[] {
  const shortest = apps.reduce((least, { name }) => Math.min(least, name.length), NEW_APP.length);
  const name = NEW_APP.slice(0, Math.max(MIN_NAME_LENGTH, shortest));
  const hasRoutes = apps.length === 0 || apps.some(({ routes }) => routes.length > 0);
  const plain = {
    namespace,
    name,
    chart: declared.name,
    settings: {},
    routes: hasRoutes ? [`${name}.example.com`] : [],
  };
  const [busiest] = apps.toSorted((a, b) => Object.keys(b.settings).length - Object.keys(a.settings).length);
  return busiest && Object.keys(busiest.settings).length > 0
    ? [plain, { ...plain, settings: busiest.settings }]
    : [plain];
}

function warningsOf(verdicts: readonly Verdict[], { declared }: Inquiry): Problem[] {
  const failing = byReason(verdicts, ({ breaksAnyway }) => breaksAnyway).map(({ apps, reason }) =>
    warning(
      'fails-anyway',
      `the next deploy of ${some(apps, 20)} fails with or without this change: ${sentenceOf(reason)}`,
    ),
  );
  const gaps = byReason(verdicts, ({ notChecked }) => notChecked.filter(({ code }) => code !== 'not-compared')).map(
    ({ apps, reason }) => warning('not-checked', `not checked for ${some(apps)}: ${sentenceOf(reason)}`),
  );
  return [...failing, ...gaps].map((problem) => ({ ...problem, ...declared.place, chart: declared.name }));
}

function firstInstall(
  verdicts: readonly Verdict[],
  { declared, live }: Inquiry,
  existing: readonly Verdict[],
): Pick<AppsReview, 'breaksNewApps' | 'notes'> {
  // The contract judges the templates, and a full quota is no fault of a chart.
  const reasons = byReason(verdicts, ({ breaks }) => breaks)
    .map(({ reason }) => reason)
    .filter(({ code }) => !['setting-refused', 'quota-exceeded', ...(live ? [] : ['render-fails'])].includes(code));
  const isLocal = (code: string) => !live && OF_THE_NAMESPACE.some((each) => each === code);
  const namespace = verdicts[0]?.app.namespace;
  // That a neighbour takes the name is certain only where the cluster shows what it has deployed.
  const isCertain = existing.some(({ app, deployed }) => deployed && app.namespace === namespace);
  const taken = [...new Set(verdicts.flatMap(({ crowded }) => crowded ?? []))];
  const remarks = [...reasons.filter(({ code }) => isLocal(code)).map(({ fact }) => fact), ...(isCertain ? [] : taken)];
  const where = `a new app of ${declared.name} could not be installed in the namespace ${namespace}`;
  return {
    breaksNewApps: [
      ...reasons.filter(({ code }) => !isLocal(code)),
      ...(isCertain ? taken : []).map((fact) => reason('name-taken', fact, "put the app's name in it")),
    ],
    notes: [...new Set(remarks)].map((fact) => `${where}: ${fact}`),
  };
}

export async function reviewApps(
  judge: Judge,
  inquiry: Inquiry,
  question: Omit<Question, 'apps'>,
): Promise<AppsReview> {
  const { apps, declared } = inquiry;
  const all = await judgeDeploys(judge, { ...question, apps, wantsDiff: true, publicValues: declared.publicValues });
  const verdicts = all.slice(0, apps.length);
  const breaks = verdicts.flatMap((verdict) => verdict.breaks);
  return {
    impact: apps.length > 0 ? impactOf(verdicts) : undefined,
    problems: warningsOf(verdicts, inquiry),
    waysOut: new Map(breaks.flatMap(({ fact, wayOut }) => (wayOut ? [[fact, wayOut]] : []))),
    // What breaks the existing apps would mostly be said twice.
    ...firstInstall(breaks.length > 0 ? [] : all.slice(apps.length), inquiry, verdicts),
  };
}

const EPINIO_NAMESPACES = 'app.kubernetes.io/component=epinio-namespace';
/** Each costs a few access reviews. */
const MAX_CANDIDATES = 20;

/** A namespace in which to try the first install of a new app: one of these apps', or else any of Epinio's. */
export async function namespaceForNewApp({ level, open }: Evidence, apps: readonly App[]): Promise<string | undefined> {
  if (!open) return undefined;
  const { cluster, levelIn } = await open();
  const selection = { labels: EPINIO_NAMESPACES, metadataOnly: true };
  const candidates =
    apps.length > 0
      ? apps.map(({ namespace }) => namespace)
      : ((await cluster.list({ apiVersion: 'v1', plural: 'namespaces' }, selection)).value ?? []).map((each) =>
          textAt(each, 'metadata', 'name'),
        );
  for (const namespace of [...new Set(candidates)].sort().slice(0, MAX_CANDIDATES)) {
    if ((await levelIn(namespace)) === level) return namespace;
  }
  return undefined;
}

// An AppChart that no app is known to use has no effect on apps to show, and could gain rights unnoticed.

const SAMPLE_NAMESPACE = 'workspace';

export function mayGrantRights({ files }: Chart): boolean {
  return [...files.values()].some((bytes) => bytes.includes('rbac.authorization.k8s.io'));
}

/** Compares the old and the new chart for a sample app. */
export async function risksWithoutApps(
  judge: Omit<Judge, 'evidence'>,
  inquiry: Inquiry,
  sides: Pick<Question, 'next' | 'current'>,
): Promise<Problem[]> {
  const { name, place, publicValues } = inquiry.declared;
  const apps = newAppsFor(inquiry, SAMPLE_NAMESPACE);
  // A warning is kept in a saved plan, so it never holds a value.
  const unrevealing = { ...judge, evidence: SAMPLES_ONLY, showValues: false };
  const [verdict] = await judgeDeploys(unrevealing, { ...sides, apps, wantsDiff: true, publicValues });
  return (verdict?.risks ?? []).map((risk) => ({
    ...warning('risk', `for a sample app, ${risk}`, place),
    chart: name,
  }));
}
