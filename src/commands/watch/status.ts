// What watch tells about itself: health, readiness and metrics.

import { createServer } from 'node:http';
import { listenOn } from '../../lib/listen.ts';
import { isWrite, OUTCOMES, type Plan } from '../../model/plan.ts';
import { hasErrors } from '../../model/problem.ts';
import type { AppCounts } from './app-counts.ts';
import { type Cycle, RESULTS } from './cycle.ts';

type MetricSamples = [labels: string, value: number][];

/** What the runner knows about its own cycles. */
export interface Status {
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

export function createStatus(): Status {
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

function answer(path: string | undefined, status: Status): [code: number, body: string] {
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

export async function serveStatus(address: string, status: Status): Promise<{ port: number; close(): void }> {
  const server = createServer((request, response) => {
    const [code, body] = answer(request.url?.split('?')[0], status);
    response.writeHead(code, { 'content-type': 'text/plain; version=0.0.4; charset=utf-8' }).end(body);
  });
  return { port: await listenOn(server, address), close: () => server.close().closeAllConnections() };
}
