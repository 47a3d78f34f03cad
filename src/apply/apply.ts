import { hostname, userInfo } from 'node:os';
import pLimit from 'p-limit';
import { NetworkError } from '../clients/http/errors.ts';
import { mapCharts } from '../lib/async.ts';
import { createSecrets } from '../lib/secrets.ts';
import type { AppChartSpec } from '../model/appchart.ts';
import { findWriter, type Writer, withWrite } from '../model/history.ts';
import { type Change, isWrite, type Outcome } from '../model/plan.ts';
import type { Operation } from '../model/planner.ts';
import { isSystemError, messageOf, UserError, withWayOut } from '../model/problem.ts';
import type { Runtime } from '../model/runtime.ts';
import type { Lock, Target, WriteResult } from '../model/target.ts';
import { listSome } from '../model/wording.ts';
import { redact } from '../report/redact.ts';

/** A server may cut or wrap a value, so its words are hidden too. Shorter words are too common to hide. */
const MIN_WORD_LENGTH = 8;

function listSecrets({ values, helmChart, helmRepo }: AppChartSpec): string[] {
  const inUrls = [helmChart, helmRepo].flatMap((url) => [/:\/\/([^/]*)@/.exec(url)?.[1], url.split('?')[1]]);
  return [...Object.values(values), ...inUrls].flatMap((text = '') => [
    text.replace(/\s+/g, ' ').trim(),
    JSON.stringify(text).slice(1, -1),
    ...text.split(/[\s"'\\<>&:]+/).filter((word) => word.length >= MIN_WORD_LENGTH),
  ]);
}

/**
 * A server that refuses an AppChart may quote it. Its values do not join the run's secrets, since `true` or `nginx`
 * would then be hidden in every message.
 */
function maskValues(message: string, operation: Operation): string {
  const appCharts = operation.kind === 'put' ? [operation.put.appChart, operation.put.live] : [operation.removal.live];
  const secrets = createSecrets();
  for (const secret of appCharts.flatMap((appChart) => (appChart ? listSecrets(appChart.spec) : []))) {
    if (message.includes(secret)) secrets.add(secret);
  }
  return secrets.redact(message);
}

function wentUnanswered(thrown: unknown): boolean {
  if (thrown instanceof NetworkError) return ['broken', 'timeout', 'stopped'].includes(thrown.failure);
  return thrown instanceof Error && wentUnanswered(thrown.cause);
}

/** Never throws: even after a bug of ours, the changes that were done have to be reported. */
function describeWriteFailure(thrown: unknown, operation: Operation): string {
  const isBug = thrown instanceof Error && !(thrown instanceof UserError) && !isSystemError(thrown);
  const cause = maskValues(isBug ? `a bug in chartsync: ${thrown.stack}` : messageOf(thrown), operation);
  return wentUnanswered(thrown)
    ? withWayOut(cause, 'it may be partly or wholly done, and the next run finishes it')
    : cause;
}

function findThisWriter({ env }: Runtime): Writer {
  try {
    return findWriter(env, hostname(), userInfo().username);
  } catch {
    // A container's user may have no name.
    return findWriter(env, hostname());
  }
}

interface OperationResult {
  outcome: Outcome;
  detail?: string;
  leftTags?: boolean;
}

async function write(
  target: Target,
  operation: Operation,
  lock: Lock | undefined,
  writer: Writer,
): Promise<WriteResult> {
  const { name, knownUsers } = operation;
  async function assertAllowed(): Promise<void> {
    const newUsers = knownUsers ? (await target.usersOf(name)).filter((app) => !knownUsers.includes(app)) : [];
    if (newUsers.length > 0) throw new UserError(`${listSome(newUsers)} began to use it after planning`, 'plan again');
    lock?.assertHeld();
  }

  const chart = operation.kind === 'put' ? await operation.chart?.load() : undefined;
  await assertAllowed();
  if (operation.kind === 'remove') return target.remove(operation.removal);
  const { marks, appChart, live } = operation.put;
  return target.put({
    ...operation.put,
    marks: withWrite(marks, appChart.spec, live, { ...writer, isPush: chart !== undefined }, Date.now()),
    chart,
    assertAllowed,
  });
}

/** Marks as skipped the changes that are blocked, or that the apply did not reach. */
export function skipRest(changes: readonly Change[]): Change[] {
  return changes.map((change) =>
    !change.outcome && (isWrite(change) || change.action === 'blocked') ? { ...change, outcome: 'skipped' } : change,
  );
}

/** The report must not say that tags are removed beside a warning that they stay. */
function withResult(change: Change, result: OperationResult | undefined): Change {
  if (!result) return change;
  const { leftTags, ...outcome } = result;
  const holds = (_: string, index: number) => !leftTags || change.reasonCodes?.[index] !== 'tags-removed';
  return {
    ...change,
    reasons: change.reasons.filter(holds),
    reasonCodes: change.reasonCodes?.filter(holds),
    ...outcome,
  };
}

/** Carries out the operations, removals last. A failure ends its own change only. */
export async function applyChanges(
  runtime: Runtime,
  target: Target,
  plan: { changes: readonly Change[]; operations: readonly Operation[] },
  lock?: Lock,
): Promise<Change[]> {
  const results = new Map<string, OperationResult>();
  const writer = findThisWriter(runtime);

  function reasonToSkip(operation: Operation): string | undefined {
    if (runtime.stopping.aborted) return messageOf(runtime.stopping.reason);
    const successor = operation.kind === 'remove' && operation.successor;
    const isMissing = successor && (results.get(successor)?.outcome ?? 'done') !== 'done';
    return isMissing ? `its successor ${successor} is not in place` : undefined;
  }

  async function carryOut(operation: Operation): Promise<OperationResult> {
    const skipped = reasonToSkip(operation);
    if (skipped) return { outcome: 'skipped', detail: skipped };
    try {
      const { warning, leftTags } = await write(target, operation, lock, writer);
      return { outcome: 'done', detail: warning, leftTags };
    } catch (thrown) {
      return { outcome: 'failed', detail: describeWriteFailure(thrown, operation) };
    }
  }

  for (const [kind, task] of [
    ['put', 'Writing'],
    ['remove', 'Deleting'],
  ] as const) {
    const operations = plan.operations.filter((operation) => operation.kind === kind);
    const sizeOf = (operation: Operation) => (operation.kind === 'put' ? operation.chart?.size : 0);
    await mapCharts(runtime, task, operations, sizeOf, async (operation) =>
      results.set(operation.name, await carryOut(operation)),
    );
  }
  return plan.changes.map((change) => withResult(change, results.get(change.name)));
}

const EVENTS_AT_ONCE = 8;

/** Leaves an Event for each change that was made, where the target has Events. */
export async function announceChanges(runtime: Runtime, target: Target, changes: readonly Change[]) {
  const { by, run } = findThisWriter(runtime);
  const done = changes.filter(({ outcome }) => outcome === 'done');
  await pLimit(EVENTS_AT_ONCE).map(done, ({ name, action, reasons }) => {
    const message = [...reasons, `by ${by}${run ? `, in ${run}` : ''}`];
    return target.announce?.(name, action, redact(message, runtime.secrets).join('; ').replaceAll('\n', '; '));
  });
}
