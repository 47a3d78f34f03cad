import { MissingError } from '../clients/chart-hosts/errors.ts';
import type { RemoteCharts } from '../clients/chart-hosts/remote-charts.ts';
import type { Location } from '../model/appchart.ts';
import { splitChartReference } from '../model/location.ts';
import { UserError } from '../model/problem.ts';
import { type Reason, reason } from '../model/reason.ts';
import type { Installation, Target } from '../model/target.ts';
import type { Options } from '../options/table.ts';
import { whoToAsk } from './sources.ts';

/**
 * Gives the host's word that an external chart is not there. Many hosts that Epinio reaches cannot be reached from where
 * chartsync runs, so any other failure says nothing.
 */
export async function findAbsence(
  { target, installation, options }: { target: Target; installation: Installation; options: Options },
  remote: RemoteCharts,
  location: Location,
): Promise<Reason | undefined> {
  try {
    const asked = whoToAsk(installation, options, location);
    if (asked === 'host') await remote.findExternal(location);
    if (asked !== 'target' || !(await target.lacks?.(location))) return undefined;
    const { chart, version } = splitChartReference(location.helmChart);
    return reason(
      'chart-absent',
      `${location.helmRepo || 'the registry'} has no version ${version} of ${chart}`,
      'check both, or publish it first',
    );
  } catch (thrown) {
    if (!(thrown instanceof UserError)) throw thrown;
    return thrown instanceof MissingError ? reason('chart-absent', thrown.message) : undefined;
  }
}
