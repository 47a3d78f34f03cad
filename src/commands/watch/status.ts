// What watch tells about itself and the apps: health, readiness and metrics.
import { createServer } from 'node:http';
import { closing } from '../../lib/async.ts';
import { listenOn } from '../../lib/listen.ts';
import { isWrite, OUTCOMES, type Plan } from '../../model/plan.ts';
import { hasErrors, messageOf } from '../../model/problem.ts';
import { openClusterTarget } from '../../targets/cluster/index.ts';
import { openRun, type Request } from '../shared/run.ts';
import { readStatus } from '../status/status.ts';
import { type Cycle, RESULTS } from './cycle.ts';

interface AppCounts {
  behind: number;
  breaking: number;
  unhealthy: number;
  healthUnknown: number;
}

/** After a count, this many times its duration pass before the next, unless a cycle writes. */
const REST_FACTOR = 10;

async function countApps(request: Request, { changes }: Plan): Promise<AppCounts> {
  const names = changes.filter(({ usedBy }) => usedBy.length > 0).map(({ name }) => name);
  // Also with no names: a plan shows no users where the apps could not be listed, and that is no count of 0.
  await using run = openRun(request);
  await using target = closing(await openClusterTarget(run.runtime, run.options));
  const { apps } = await readStatus(run.runtime, run.options, target, names);
  return {
    behind: apps.filter(({ state }) => state === 'behind').length,
    breaking: apps.filter(({ nextDeploy }) => nextDeploy === 'breaks').length,
    unhealthy: apps.filter(({ health }) => health === 'unhealthy').length,
    healthUnknown: apps.filter(({ health }) => health === 'unknown').length,
  };
}

/** The function counts the apps of a cycle's AppCharts. It gives undefined when it cannot, and never throws. */
export function createAppCounter(): (request: Request, plan: Plan) => Promise<AppCounts | undefined> {
  let last: AppCounts | undefined;
  let due = 0;
  return async (request, plan) => {
    const began = performance.now();
    if (plan.target?.kind !== 'cluster') return undefined;
    if (began < due && !plan.changes.some(({ outcome }) => outcome === 'done')) return last;
    last = await countApps(request, plan).catch((thrown) => {
      const { log, stopping } = request.runtime;
      if (!stopping.aborted) log.warn(`the apps were not counted: ${messageOf(thrown)}`);
      return undefined;
    });
    due = performance.now() + REST_FACTOR * (performance.now() - began);
    return last;
  };
}

type MetricSamples = [labels: string, value: number][];

/** What the runner knows about its own cycles. */
export interface RunnerStatus {
  record(cycle: Cycle): void;
  recordApps(counts: AppCounts | undefined): void;
  /** Whether the last cycle got as far as a plan. */
  isReady(): boolean;
  /** In Prometheus's text format. */
  metrics(): string;
}

/** False when the cycle ended before it could compare the repository with the target. */
export function hasPlan({ changes, problems }: Plan): boolean {
  return changes.length > 0 || !hasErrors(problems);
}

function metric(name: string, type: 'counter' | 'gauge', help: string, samples: MetricSamples | number): string {
  const rows: MetricSamples = typeof samples === 'number' ? [['', samples]] : samples;
  const lines = rows.map(([labels, value]) => `chartsync_${name}${labels && `{${labels}}`} ${value}\n`);
  return `# HELP chartsync_${name} ${help}\n# TYPE chartsync_${name} ${type}\n${lines.join('')}`;
}

export function createStatus(): RunnerStatus {
  const cycles = new Map(RESULTS.map((result) => [`result="${result}"`, 0]));
  const changes = new Map(
    ['create', 'update', 'replace', 'delete'].flatMap((action) =>
      OUTCOMES.map((outcome) => [`action="${action}",outcome="${outcome}"`, 0] as [string, number]),
    ),
  );
  const last = { success: 0, seconds: 0, blocked: 0, pending: 0, planned: false };
  let apps: AppCounts | undefined;
  const countUp = (counters: Map<string, number>, labels: string) =>
    counters.set(labels, (counters.get(labels) ?? 0) + 1);

  return {
    record({ plan, result, seconds }) {
      countUp(cycles, `result="${result}"`);
      last.seconds = seconds;
      if (result === 'superseded') return;
      const written = plan.changes.filter(isWrite);
      for (const { action, outcome } of written) {
        if (outcome) countUp(changes, `action="${action}",outcome="${outcome}"`);
      }
      last.planned = hasPlan(plan);
      if (result === 'success') last.success = Date.now() / 1000;
      // Counts that stood still through an outage would pass for healthy apps.
      if (!last.planned) apps = undefined;
      // A cycle with no plan knows nothing about these.
      if (!last.planned) return;
      last.blocked = plan.changes.filter(({ action }) => action === 'blocked').length;
      last.pending = written.filter(({ outcome }) => outcome !== 'done').length;
    },
    recordApps(counts) {
      apps = counts;
    },
    isReady: () => last.planned,
    metrics: () =>
      [
        metric(
          'last_success_timestamp_seconds',
          'gauge',
          'When a cycle last ended with nothing failed or blocked.',
          last.success,
        ),
        metric('cycles_total', 'counter', 'Cycles, by result.', [...cycles]),
        metric('changes_total', 'counter', 'Changes to AppCharts, by action and outcome.', [...changes]),
        metric('blocked_charts', 'gauge', 'AppCharts that the last plan blocked.', last.blocked),
        metric('pending_changes', 'gauge', 'Changes of the last plan that were not carried out.', last.pending),
        ...(apps
          ? [
              metric('apps_behind', 'gauge', 'Apps that do not run what their AppChart points at.', apps.behind),
              metric('apps_breaking', 'gauge', 'Apps whose next deploy would break.', apps.breaking),
              metric(
                'apps_unhealthy',
                'gauge',
                'Apps with a Pod that is not ready or has just restarted.',
                apps.unhealthy,
              ),
              metric(
                'apps_health_unknown',
                'gauge',
                'Apps that do not run, or whose Pods cannot be seen.',
                apps.healthUnknown,
              ),
            ]
          : []),
        metric('cycle_duration_seconds', 'gauge', 'How long the last cycle took.', last.seconds),
        metric('resident_memory_bytes', 'gauge', "The runner's resident memory.", process.memoryUsage.rss()),
      ].join(''),
  };
}

function answer(path: string | undefined, status: RunnerStatus): [code: number, body: string] {
  switch (path) {
    case '/healthz':
      return [200, 'ok\n'];
    case '/readyz':
      return status.isReady() ? [200, 'ok\n'] : [503, 'no plan in the last cycle; the log says why\n'];
    case '/metrics':
      return [200, status.metrics()];
    default:
      return [404, 'try /healthz, /readyz or /metrics\n'];
  }
}

export async function serveStatus(address: string, status: RunnerStatus): Promise<{ port: number; close(): void }> {
  const server = createServer((request, response) => {
    const [code, body] = answer(request.url?.split('?')[0], status);
    response.writeHead(code, { 'content-type': 'text/plain; version=0.0.4; charset=utf-8' }).end(body);
  });
  return { port: await listenOn(server, address), close: () => server.close().closeAllConnections() };
}
