// A Helm release holds a copy of its chart. For a file on Epinio's server, it is the only copy that can be reached.
import { dump } from 'js-yaml';
import { metadataOf } from '../chart/metadata.ts';
import { releaseName, VALUE_KEYS } from '../epinio/release.ts';
import { type Data, listAt, mapAt, mapValues, textAt } from '../lib/data.ts';
import type { App } from '../model/appchart.ts';
import type { Chart } from '../model/chart.ts';
import type { Target } from '../model/target.ts';
import { unpackRelease } from './releases.ts';

const MAX_APPS_TRIED = 10;

/** Undefined for a chart with dependencies, since a release does not store subcharts. */
function chartIn(release: Data): Chart | undefined {
  const chart = mapAt(release, 'chart');
  if (listAt(chart, 'metadata', 'dependencies').length > 0) return undefined;
  // An upgrade that reuses values copies the app's own, with its environment, into the chart's defaults.
  const isApps = (key: string) => release.version !== 1 && VALUE_KEYS.some((each) => each === key);
  const defaults = mapValues(mapAt(chart, 'values'), (value, key) => (isApps(key) ? {} : value));
  const files = new Map([
    ['Chart.yaml', Buffer.from(dump(chart.metadata))],
    ['values.yaml', Buffer.from(dump(defaults))],
  ]);
  const schema = { name: 'values.schema.json', data: chart.schema };
  for (const file of [...listAt(chart, 'templates'), ...listAt(chart, 'files'), ...(chart.schema ? [schema] : [])]) {
    files.set(textAt(file, 'name'), Buffer.from(textAt(file, 'data'), 'base64'));
  }
  return { metadata: metadataOf(files), files };
}

/** The chart that one of `apps` last deployed. */
export async function releasedChart(target: Target, apps: readonly App[]): Promise<Chart | undefined> {
  const cluster = await target.cluster?.();
  for (const { namespace, name } of apps.slice(0, MAX_APPS_TRIED)) {
    const labels = `owner=helm,status=deployed,name=${releaseName(name)}`;
    const [secret] = (await cluster?.list({ apiVersion: 'v1', plural: 'secrets', namespace }, { labels }))?.value ?? [];
    const release = secret && unpackRelease(secret);
    const chart = release && chartIn(release);
    if (chart) return chart;
  }
  return undefined;
}
