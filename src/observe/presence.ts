import type { RemoteCharts } from '../clients/chart-hosts/remote-charts.ts';
import { AccessError, MissingError } from '../clients/chart-hosts/remote-charts.ts';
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
export async function lookFor(
  { target, installation, options }: { target: Target; installation: Installation; options: Options },
  remote: RemoteCharts,
  location: Location,
  { isNew = false } = {},
): Promise<{ absence?: Reason; publishedAt?: number }> {
  try {
    const asked = whoToAsk(installation, options, location);
    if (asked === 'host') return await remote.findExternal(location);
    if (asked !== 'target' || !(await target.lacks?.(location))) return {};
    const { chart, version } = splitChartReference(location.helmChart);
    const fact = `${location.helmRepo || 'the registry'} has no version ${version} of ${chart}`;
    return { absence: reason('chart-absent', fact, 'check both, or publish it first') };
  } catch (thrown) {
    if (!(thrown instanceof UserError)) throw thrown;
    // A host that has served Epinio so far may just refuse this machine.
    if (thrown instanceof AccessError && isNew) {
      return { absence: reason('chart-absent', thrown.message, 'Epinio has no login either, so make it public') };
    }
    return thrown instanceof MissingError ? { absence: reason('chart-absent', thrown.message) } : {};
  }
}
