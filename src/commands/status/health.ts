// What status adds to each verdict: the health of the app's Pods, and why a rollout would leave it out.
import pLimit from 'p-limit';
import { type Expected, findAppState, mapInChunks } from '../../epinio/app-state.ts';
import { type App, appId } from '../../model/appchart.ts';
import { type AppRow, withReasons } from '../../model/apps-report.ts';
import { UserError } from '../../model/problem.ts';
import { type Reason, reason } from '../../model/reason.ts';
import type { Runtime } from '../../model/runtime.ts';
import type { Verdict } from '../../model/verdict.ts';
import { lastRelease } from '../../observe/releases.ts';
import { type AppReader, type AppSnapshot, splitIntoBatches } from '../../rollout/app-reader.ts';
import { type AppPods, activePods, findPodProblem, whyOldPods } from '../../rollout/pods.ts';
import { findSkipReason, type Goal, whyNoPods } from '../../rollout/skip-reasons.ts';

interface JudgedApp extends Pick<Verdict, 'app' | 'podLabels'> {
  row: AppRow;
  /** Absent where its release cannot be read, or its AppChart is gone. */
  goal?: Goal;
}

interface Health {
  health: AppRow['health'];
  reasons: (Reason | undefined)[];
}

const BATCHES_AT_ONCE = 2;

const hasNoPods = (running: AppPods | undefined) => running !== undefined && activePods(running.pods).length === 0;

function healthOfPods(running: AppPods | undefined): Health {
  if (!running || hasNoPods(running)) return { health: 'unknown', reasons: [] };
  const problem = findPodProblem(running.pods, Date.now());
  const why = problem?.isUnhealthy ? reason('unhealthy', problem.fact) : undefined;
  return { health: why ? 'unhealthy' : 'healthy', reasons: [why, whyOldPods(running)] };
}

/** Whether the app ran `expected` before its last deploy. A rollback may then deploy it, though it is unhealthy. */
export async function ranBefore(reader: AppReader, app: App, revision: number, expected: Expected): Promise<boolean> {
  const release = lastRelease(await reader.recordsBefore(app, revision));
  return findAppState({ level: 'releases', release }, expected).state === 'current';
}

async function whyLeftOut(reader: AppReader, snapshot: AppSnapshot, { app, row, goal, podLabels }: JudgedApp) {
  if (!goal || row.state !== 'behind') return undefined;
  const skipReason = findSkipReason(snapshot, goal, podLabels);
  const mayGoBack = skipReason?.code === 'unhealthy' && !hasNoPods(snapshot.running);
  const isGoingBack = mayGoBack && (await ranBefore(reader, app, snapshot.release?.revision ?? 0, goal.expected));
  return isGoingBack ? undefined : skipReason;
}

/** Only the release tells whether an app without Pods is stopped, down, or hidden from Epinio by its labels. */
async function healthOfSnapshot(reader: AppReader, snapshot: AppSnapshot, each: JudgedApp): Promise<Health> {
  const { release, data, running } = snapshot;
  const skipReason = await whyLeftOut(reader, snapshot, each);
  const noPods = hasNoPods(running) && release && data?.instances !== 0 ? whyNoPods(snapshot) : undefined;
  const { health, reasons } = healthOfPods(running);
  return { health: noPods?.code === 'unhealthy' ? 'unhealthy' : health, reasons: [skipReason, noPods, ...reasons] };
}

function withHealth(row: AppRow, { health, reasons }: Health): AppRow {
  return reasons.reduce<AppRow>(
    (result, why) => (why && !result.reasonCodes.includes(why.code) ? withReasons(result, [why]) : result),
    { ...row, health },
  );
}

async function readBatch(reader: AppReader, batch: readonly JudgedApp[]): Promise<AppRow[]> {
  const isBehind = ({ row, goal }: JudgedApp) => goal && row.state === 'behind';
  const running = await reader.running(batch.filter((each) => !isBehind(each)).map(({ app }) => app));
  const needsRelease = (each: JudgedApp) =>
    isBehind(each) || (each.goal && each.row.state !== 'not-deployed' && hasNoPods(running.get(appId(each.app))));
  const closer = await mapInChunks(
    batch.filter(needsRelease),
    async (chunk) => {
      const snapshots = await reader.snapshots(chunk.map(({ app }) => app));
      return Promise.all(chunk.map((each, index) => healthOfSnapshot(reader, snapshots[index] as AppSnapshot, each)));
    },
    (health, { row }) => withHealth(row, health),
  );
  const others = batch.filter((each) => !needsRelease(each));
  return [...closer, ...others.map(({ row }) => withHealth(row, healthOfPods(running.get(row.app))))];
}

/** The rows, in no order. A read that fails leaves the health of its apps unknown, with the reason. */
export async function addHealth(runtime: Runtime, reader: AppReader, judged: readonly JudgedApp[]): Promise<AppRow[]> {
  const byApp = new Map(judged.map((each) => [each.app, each]));
  const rows = await pLimit(BATCHES_AT_ONCE).map(splitIntoBatches([...byApp.keys()]), async (apps) => {
    runtime.stopping.throwIfAborted();
    const batch = apps.flatMap((app) => byApp.get(app) ?? []);
    return readBatch(reader, batch).catch((thrown) => {
      if (!(thrown instanceof UserError)) throw thrown;
      const why = reason('health-unread', `its health is not known: ${thrown.message}`);
      return batch.map(({ row }) => withHealth(row, { health: 'unknown', reasons: [why] }));
    });
  });
  return rows.flat();
}
