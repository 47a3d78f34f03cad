// Will each app's next deploy work with this chart and spec? `judgeApps` has the steps.
import pLimit from 'p-limit';
import { findAppState } from '../epinio/app-state.ts';
import { buildDeploy, findDeployed, type NextDeploy } from '../epinio/deploy.ts';
import { externalSchemas } from '../helm/helm.ts';
import { createSharing } from '../kube/objects.ts';
import { mainWorkload } from '../kube/workload.ts';
import { type App, appId } from '../model/appchart.ts';
import { MIB } from '../model/bytes.ts';
import type { Chart } from '../model/chart.ts';
import { type AppFacts, type Evidence, isAtLeast } from '../model/evidence.ts';
import { blamesChange, type Gap, isFault, isGap, limit, type Remark, risk, tryRead } from '../model/finding.ts';
import { byText, pick } from '../model/records.ts';
import { unknownVerdict, type Verdict } from '../model/verdict.ts';
import { type CheckResult, isDemand, sharedReads } from './checks/check.ts';
import { type Baseline, type DeployResult, tryDeploy } from './deploy.ts';
import { type JudgeOptions, type JudgeRequest, type JudgeSession, openSession } from './session.ts';
import { type AppFindings, blame, describeEffect, replacesPods, settingFaults, settleConflicts } from './verdict.ts';

/** More apps of one AppChart than this keep Helm and the API server busy, and take memory as a large chart does. */
export const MANY_APPS = 30;

/** Releases and rendered objects are held for these apps only, so memory does not grow with their number. */
const MAX_CHUNK = 60;
const MIN_CHUNK = 4;
const CHUNK_BYTES = 4 * MIB;
/** A release holds the chart's files, and what they rendered. */
const COPIES_WITH_RELEASE = 3;
/** While Helm renders one chunk, the API server answers for another. The largest charts have to do without. */
const CHUNKS_AT_ONCE = 2;
/** Each app that does not render costs a Helm process. After this many, one proven break leaves the rest not judged. */
const FAILURES_AT_A_TIME = 16;

const NOT_JUDGED = limit(
  'not-compared',
  'the change already breaks other apps, so these were not judged',
  'pass --no-batch to judge all',
);

interface AppCase extends Baseline {
  next: NextDeploy;
}

const deploysIn = (next?: NextDeploy) => (next ? [next.fresh, next.reused ?? []].flat() : []);

/** Baseline, render, checks and blame, for the apps whose deploy with the change has been rendered. */
async function judgeApps(session: JudgeSession, cases: readonly AppCase[]): Promise<AppFindings[]> {
  const { next, current } = session;
  await session.render(cases.flatMap(({ lastDeploy }) => lastDeploy ?? []));
  const withChange = await Promise.all(cases.map((each) => tryDeploy(session, next, each, each.next)));

  const unchanged = cases.map((each, index) => deployWithoutChange(session, each, withChange[index] as DeployResult));
  await session.render(unchanged.flatMap(deploysIn));
  return Promise.all(
    cases.map(async (each, index) => {
      const [result, deploy] = [withChange[index] as DeployResult, unchanged[index]];
      // With nothing to blame, only the objects are needed, and the API server is spared a second round.
      const runChecks = result.found.every(isGap) ? async () => [] : undefined;
      const without = current && deploy && (await tryDeploy(session, current, each, deploy, runChecks));
      return conclude(session, each, result, without);
    }),
  );
}

async function readCases(session: JudgeSession, apps: readonly App[]): Promise<AppCase[]> {
  const { evidence, request, next } = session;
  const existing = apps.filter((app) => !session.isNew(app));
  const read = await evidence?.readApps(existing);
  const reads = evidence && sharedReads(evidence.cluster, apps);
  const share = createSharing();
  return Promise.all(
    apps.map(async (app) => {
      const facts: AppFacts = evidence
        ? (read?.[existing.indexOf(app)] ?? { level: await evidence.levelIn(app.namespace), data: {} })
        : { level: 'samples' };
      const deployed = await findDeployed(facts, request, share);
      const lastDeploy =
        deployed.from === 'chart' ? buildDeploy(app, deployed.side, facts, evidence?.facts.classes) : undefined;
      return { app, facts, deployed, lastDeploy, reads, next: next.deployFor(app, facts, deployed) };
    }),
  );
}

/** Whether the app has what the AppChart gives today, or is assumed to. */
function runsCurrent({ current }: JudgeSession, { facts, deployed }: AppCase): boolean {
  if (deployed.from === 'chart') return deployed.side.chart === current?.chart;
  return (
    current !== undefined && deployed.from === 'release' && findAppState(facts, current.expected).state === 'current'
  );
}

/** Undefined where it would tell nothing: there is no fault to blame, and nothing that the app gets anyway. */
function deployWithoutChange(session: JudgeSession, each: AppCase, { found }: DeployResult): NextDeploy | undefined {
  const { app, facts, deployed, lastDeploy } = each;
  const isCurrent = runsCurrent(session, each);
  const isBehind = !isCurrent && !session.isNew(app) && (deployed.from !== 'nothing' || found.some(isDemand));
  if (!found.some(isFault) && !isBehind) return undefined;
  return isCurrent && lastDeploy ? { fresh: lastDeploy } : session.current?.deployFor(app, facts, deployed);
}

async function conclude(
  session: JudgeSession,
  each: AppCase,
  withChange: DeployResult,
  without: DeployResult | undefined,
): Promise<AppFindings> {
  const { app, facts, deployed } = each;
  const { current } = session.request;
  const pending = runsCurrent(session, each) || deployed.from === 'nothing' ? undefined : without;
  const redactor = await session.redactorFor(app, facts, each.next.fresh.release);
  const refused = settingFaults(app, session.next.spec, current?.spec);
  // Epinio never makes the deploy that was rendered without the refused settings, so its diff would mislead.
  const hasDiff = current && !session.isNew(app) && !refused.some(blamesChange);
  const { found, ...effect } = hasDiff ? describeEffect(withChange, pending, app.namespace, redactor) : withChange;

  // It was rendered without the refused settings, which the chart may well insist on.
  const isOwn = (one: CheckResult) => refused.length === 0 || withChange.objects !== undefined || isGap(one);
  const main = mainWorkload(withChange.objects ?? [], each.next.fresh.release.epinio.imageURL);
  const rights =
    facts.limitedBy && limit('no-rights', `it was judged at the level ${facts.level}, since ${facts.limitedBy}`);
  return {
    app,
    evidence: facts.level,
    ...findAppState(facts, session.next.expected),
    releaseStatus: facts.release?.status,
    replacesPods: withChange.pairs && replacesPods(withChange.pairs),
    podLabels: main && pick(main.labels, (key) => key.startsWith('app.kubernetes.io/')),
    ...('diff' in effect && effect),
    withChange: [...refused, deployed.remark, ...blame(found.filter(isOwn), without?.found ?? []), rights].flatMap(
      (one) => one || [],
    ),
    without: without?.found.filter(isDemand) ?? [],
  };
}

/** What holds for every app of the chart. */
function remarksOnChart({ next, seesCluster }: JudgeSession): Remark[] {
  const isBlind = next.lookupFiles.size > 0 && !seesCluster;
  return [
    ...(isBlind ? ['the chart calls lookup, which finds nothing below --evidence dry-run'] : []),
    ...externalSchemas(next.chart).map(
      (path) => `values were not checked against ${path}, which refers to a URL or a file`,
    ),
  ].map(risk);
}

function splitIntoChunks(apps: readonly App[], { files }: Chart, { level }: Evidence): App[][] {
  const copies = isAtLeast(level, 'releases') ? COPIES_WITH_RELEASE : 1;
  const bytes = copies * [...files.values()].reduce((sum, { length }) => sum + length, 1);
  const count = Math.ceil(apps.length / Math.max(MIN_CHUNK, Math.min(MAX_CHUNK, Math.floor(CHUNK_BYTES / bytes))));
  const size = Math.ceil(apps.length / count);
  return Array.from({ length: count }, (_, index) => apps.slice(index * size, (index + 1) * size));
}

function untried(app: App, gap: Gap): AppFindings {
  return { ...unknownVerdict(app, gap), withChange: [gap], without: [] };
}

/** Judges chunks, which may overlap. They share what ends the work early: a proven break, or a cluster that fails. */
function chunkJudge(session: JudgeSession, { helm }: JudgeOptions): (apps: readonly App[]) => Promise<AppFindings[]> {
  // With no change to block, every app needs its own answer.
  const budget = { failures: session.request.current && helm.batches ? FAILURES_AT_A_TIME : Infinity };
  const rounds = new Set<Promise<unknown>>();
  let isProven = false;
  let outage: Gap | undefined;

  async function round(cases: readonly AppCase[]): Promise<AppFindings[]> {
    await session.render(
      cases.flatMap(({ next }) => deploysIn(next)),
      budget,
    );
    const tried = await judgeApps(
      session,
      cases.filter(({ next }) => deploysIn(next).every(session.has)),
    );
    isProven ||= tried.some(({ app, withChange }) => !session.isNew(app) && withChange.some(blamesChange));
    return tried;
  }

  async function judgeChunk(apps: readonly App[]): Promise<AppFindings[]> {
    const tried = new Map<App, AppFindings>();
    let waiting = isProven && budget.failures <= 0 ? [] : await readCases(session, apps);
    while (waiting.length > 0) {
      const running = round(waiting);
      rounds.add(running);
      for (const each of await running.finally(() => rounds.delete(running))) tried.set(each.app, each);
      waiting = waiting.filter(({ app }) => !tried.has(app));
      if (waiting.length > 0) await Promise.allSettled(rounds);
      if (isProven) break;
      if (budget.failures <= 0 && waiting.length > 0) budget.failures = FAILURES_AT_A_TIME;
    }
    return apps.map((app) => tried.get(app) ?? untried(app, NOT_JUDGED));
  }

  return async (apps) => {
    const read = outage ? { gap: outage } : await tryRead(() => judgeChunk(apps));
    if (!read.gap) return read.value;
    outage = read.gap;
    return apps.map((app) => untried(app, read.gap));
  };
}

/** One verdict for each app, by `namespace/name`. A failure of Helm or of the cluster is a gap in it, and is not thrown. */
export async function judgeDeploys(judge: JudgeOptions, request: JudgeRequest): Promise<Verdict[]> {
  const { evidence, runtime } = judge;
  const apps = [...request.apps.toSorted(byText(appId)), ...(request.newApps ?? [])];
  if (apps.length === 0) return [];
  const opened = await tryRead(() => openSession(judge, request));
  if (opened.gap) return apps.map((app) => unknownVerdict(app, opened.gap));
  await using session = opened.value;

  const chunks = splitIntoChunks(apps, request.next.chart, evidence);
  const judgeChunk = chunkJudge(session, judge);
  const common = [...remarksOnChart(session), ...(evidence.gap ? [evidence.gap] : [])];
  // Apps that change alike share one copy of their diff.
  const diffs = new Map<string, string>();
  const shared = (diff: string) => diffs.get(diff) ?? (diffs.set(diff, diff) && diff);
  let done = 0;
  const tried = await pLimit(chunks.some(({ length }) => length > MIN_CHUNK) ? CHUNKS_AT_ONCE : 1).map(
    chunks,
    async (chunk) => {
      runtime?.stopping.throwIfAborted();
      const results = await judgeChunk(chunk);
      done += chunk.length;
      if (chunks.length > 1) runtime?.log.progress('Judging apps', done, apps.length);
      return results.map(({ diff, pending, withChange, ...rest }) => ({
        ...rest,
        diff: diff && shared(diff),
        pending: pending && { ...pending, diff: shared(pending.diff) },
        withChange: [...withChange, ...common],
      }));
    },
  );
  runtime?.stopping.throwIfAborted();
  return settleConflicts(tried.flat(), session.isNew);
}
