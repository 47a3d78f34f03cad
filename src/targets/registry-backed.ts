import { packChart, unpackChart } from '../helm/archive.ts';
import { chartDigest } from '../helm/digest.ts';
import type { AppChart, LiveAppChart, Marks } from '../model/appchart.ts';
import type { Chart } from '../model/chart.ts';
import { repositoryOf, tagOf } from '../model/location.ts';
import { UserError } from '../model/problem.ts';
import type { StoredChart, Target, WriteResult } from '../model/target.ts';
import type { ChartStore } from '../oci/store.ts';

/** The AppChart resources of a target that keeps them apart from the charts. */
export interface AppChartStore {
  get(name: string): Promise<LiveAppChart | undefined>;
  /** Creates it when `live` is absent. Throws `changedSincePlan` when the target holds anything but `live`. */
  write(appChart: AppChart, marks: Marks, live: LiveAppChart | undefined): Promise<LiveAppChart>;
  /** Succeeds when it is already gone. Throws `changedSincePlan` when the target holds anything but `live`. */
  delete(live: LiveAppChart): Promise<void>;
}

export function changedSincePlan(what: string): UserError {
  return new UserError(`${what} changed after planning; plan again`);
}

type ChartOperations = Pick<Target, 'inspect' | 'pull' | 'put' | 'remove'>;

/** Orders the writes to the two stores so that any prefix of them is safe. */
export function registryBacked(appCharts: AppChartStore, charts: () => ChartStore, verify: boolean): ChartOperations {
  async function read(name: string, reference: string): Promise<Chart | undefined> {
    const archive = await charts().pull(repositoryOf(name), reference);
    // Bytes that Helm could not load are no chart, however they came there.
    return (
      archive &&
      unpackChart(archive).catch((thrown) => (thrown instanceof UserError ? undefined : Promise.reject(thrown)))
    );
  }

  async function inspect(name: string, version: string, live: LiveAppChart | undefined): Promise<StoredChart> {
    try {
      const tag = await charts().resolve(repositoryOf(name), tagOf(version));
      if (tag.state !== 'present') return tag;
      if (!verify && live?.marks?.digest && live.marks.manifest === tag.manifest) {
        return { ...tag, digest: live.marks.digest };
      }
      const chart = await read(name, tag.manifest);
      return { ...tag, digest: chart && chartDigest(chart) };
    } catch (thrown) {
      if (thrown instanceof UserError) return { state: 'unknown', reason: thrown.message };
      throw thrown;
    }
  }

  /** The registry has no preconditions, so this look stands in for them before tags are overwritten or removed. */
  async function assertUnchanged(name: string, live: LiveAppChart | undefined): Promise<void> {
    if ((await appCharts.get(name))?.revision !== live?.revision) throw changedSincePlan(`the AppChart ${name}`);
  }

  async function removeTags(name: string): Promise<WriteResult> {
    const { refused } = await charts().removeAll(repositoryOf(name));
    return refused ? { warning: `its chart stays in the registry, which refuses deletes (${refused})` } : {};
  }

  return {
    inspect,
    pull: (name, version) => read(name, tagOf(version)),

    async put({ appChart, marks, live, chart, stored, removeTags: leavesTags }) {
      const { name } = appChart;
      if (leavesTags) {
        // The mark lets the next run finish the clean-up after a kill.
        const moved = await appCharts.write(appChart, { ...marks, cleanup: true }, live);
        const result = await removeTags(name);
        await appCharts.write(appChart, marks, moved);
        return result;
      }
      let { manifest } = marks;
      if (chart) {
        const { version } = chart.metadata;
        await assertUnchanged(name, live);
        const now = await inspect(name, version, undefined);
        const seen = stored?.state === 'present' ? stored.manifest : undefined;
        if (now.state === 'unknown') throw new UserError(now.reason);
        if (now.state === 'present' && now.manifest !== seen && now.digest !== marks.digest) {
          throw changedSincePlan(`the stored chart ${repositoryOf(name)}:${version}`);
        }
        manifest = await charts().push(repositoryOf(name), tagOf(version), await packChart(chart), chart.metadata);
      }
      await appCharts.write(appChart, { ...marks, manifest }, live);
      return {};
    },

    async remove({ live, removeTags: hasTags }) {
      const now = await appCharts.get(live.name);
      if (now && now.revision !== live.revision) throw changedSincePlan(`the AppChart ${live.name}`);
      const result = hasTags ? await removeTags(live.name) : {};
      await appCharts.delete(live);
      return result;
    },
  };
}
