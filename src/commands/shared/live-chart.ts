// Gets the chart that a live AppChart points at.
import { unpackChart } from '../../chart/archive.ts';
import type { RemoteCharts } from '../../clients/chart-hosts/remote-charts.ts';
import type { LiveAppChart, Location } from '../../model/appchart.ts';
import type { Chart } from '../../model/chart.ts';
import { isPushed, repositoryName, splitChartReference } from '../../model/location.ts';
import { UserError } from '../../model/problem.ts';
import type { Installation, Target } from '../../model/target.ts';
import { releasedChart } from '../../observe/releases.ts';

export interface LiveChartContext {
  target: Target;
  installation: Installation;
  remote: RemoteCharts;
}

export async function pullPushed(target: Target, name: string, { helmChart }: Location): Promise<Chart> {
  const { version } = splitChartReference(helmChart);
  if (!version) throw new UserError('its helmChart names no version', 'add the one that its apps use, as NAME:VERSION');
  if (target.name.kind === 'epinio')
    throw new UserError("Epinio's API cannot download a pushed chart", 'use a kubeconfig');
  const chart = await target.pull(name, version);
  if (chart) return chart;
  throw new UserError(
    `the registry holds no readable chart ${version} for it`,
    'push that again, or delete the AppChart',
  );
}

export function isServerPath({ helmChart, helmRepo }: Location): boolean {
  return !helmRepo && !/^https?:\/\//i.test(helmChart);
}

export async function loadLiveChart(
  { target, installation, remote }: LiveChartContext,
  { name, spec }: Pick<LiveAppChart, 'name' | 'spec'>,
): Promise<Chart> {
  if (!spec.helmChart) throw new UserError('it has no helmChart');
  const { registry, apps } = installation;
  const holder = splitChartReference(spec.helmChart).chart.replace(repositoryName(''), '');
  if ('url' in registry && isPushed(registry.url, holder, spec)) return pullPushed(target, holder, spec);
  if (!isServerPath(spec)) return unpackChart(await remote.external(spec));
  const released = await releasedChart(
    target,
    apps.filter((app) => app.chart === name),
  );
  if (released) return released;
  const fact =
    "its helmChart is a file on Epinio's server, and no app that uses it has a Helm release with the whole chart that this run can read";
  throw new UserError(fact, 'copy the file out with kubectl cp, and unpack it below charts/');
}
