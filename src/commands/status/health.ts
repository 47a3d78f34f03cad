// What status adds to each verdict: the health of the app's Pods, and why a rollout would leave it out.
import pLimit from 'p-limit';
import { mapFacts } from '../../epinio/standing.ts';
import { appId } from '../../model/appchart.ts';
import { type AppRow, withReasons } from '../../model/apps-report.ts';
import { UserError } from '../../model/problem.ts';
import { type Reason, reason } from '../../model/reason.ts';
import type { Runtime } from '../../model/runtime.ts';
import type { Verdict } from '../../model/verdict.ts';
import { type AppReader, type AppSnapshot, batchesOf } from '../../rollout/app-reader.ts';
import { findObstacle, type Goal, whyNoPods } from '../../rollout/obstacles.ts';
import { findTrouble, living, type Running, whyOldPods } from '../../rollout/pods.ts';

export interface JudgedApp extends Pick<Verdict, 'app' | 'podLabels'> {
  row: AppRow;
  /** Absent where its release cannot be read, or its AppChart is gone. */
  goal?: Goal;
}

interface Health {
  health: AppRow['health'];
  reasons: (Reason | undefined)[];
}

const BATCHES_AT_ONCE = 2;

const hasNoPods = (running: Running | undefined) => running !== undefined && living(running.pods).length === 0;

function healthOfPods(running: Running | undefined): Health {
  if (!running || hasNoPods(running)) return { health: 'unknown', reasons: [] };
  const trouble = findTrouble(running.pods, Date.now());
  const why = trouble?.isUnhealthy ? reason('unhealthy', trouble.fact) : undefined;
  return { health: why ? 'unhealthy' : 'healthy', reasons: [why, whyOldPods(running)] };
}

/** Only the release tells whether an app without Pods is stopped, down, or hidden from Epinio by its labels. */
function healthOfSnapshot(snapshot: AppSnapshot, { row, goal, podLabels }: JudgedApp): Health {
  const { release, data, running } = snapshot;
  const obstacle = goal && row.state === 'behind' ? findObstacle(snapshot, goal, podLabels) : undefined;
  const noPods = hasNoPods(running) && release && data?.instances !== 0 ? whyNoPods(snapshot) : undefined;
  const { health, reasons } = healthOfPods(running);
  return { health: noPods?.code === 'unhealthy' ? 'unhealthy' : health, reasons: [obstacle, noPods, ...reasons] };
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
  const closer = await mapFacts(
    batch.filter(needsRelease),
    (chunk) => reader.snapshots(chunk.map(({ app }) => app)),
    (snapshot, each) => withHealth(each.row, healthOfSnapshot(snapshot, each)),
  );
  const others = batch.filter((each) => !needsRelease(each));
  return [...closer, ...others.map(({ row }) => withHealth(row, healthOfPods(running.get(row.app))))];
}

/** The rows, in no order. A read that fails leaves the health of its apps unknown, with the reason. */
export async function addHealth(runtime: Runtime, reader: AppReader, judged: readonly JudgedApp[]): Promise<AppRow[]> {
  const byApp = new Map(judged.map((each) => [each.app, each]));
  const rows = await pLimit(BATCHES_AT_ONCE).map(batchesOf([...byApp.keys()]), async (apps) => {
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
