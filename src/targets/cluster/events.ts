import { hostname } from 'node:os';
import type { CoreV1Event } from '@kubernetes/client-node';
import type { Json, KubeApi } from '../../clients/kube/api.ts';
import { API_VERSION } from '../../model/appchart.ts';
import type { Action } from '../../model/plan.ts';

const MAX_MESSAGE_LENGTH = 1000;

const REASONS: Record<Action, string> = {
  create: 'Created',
  update: 'Updated',
  replace: 'Replaced',
  delete: 'Deleted',
  kept: 'Kept',
  unchanged: 'Unchanged',
  blocked: 'Blocked',
};

export async function recordEvent(
  api: KubeApi,
  appChart: { namespace: string; name: string; uid: string },
  action: Action,
  message: string,
): Promise<void> {
  const now = new Date().toISOString();
  const body: Json<CoreV1Event> = {
    apiVersion: 'v1',
    kind: 'Event',
    metadata: { generateName: 'chartsync-' },
    involvedObject: { apiVersion: API_VERSION, kind: 'AppChart', ...appChart },
    type: action === 'blocked' ? 'Warning' : 'Normal',
    reason: REASONS[action],
    message: message.slice(0, MAX_MESSAGE_LENGTH),
    source: { component: 'chartsync', host: hostname() },
    firstTimestamp: now,
    lastTimestamp: now,
    count: 1,
  };
  await api.call('create', { apiVersion: 'v1', plural: 'events', namespace: appChart.namespace }, { body });
}
