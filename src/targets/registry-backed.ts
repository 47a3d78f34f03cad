import { packChart, unpackChart } from '../chart/archive.ts';
import { chartDigest } from '../chart/digest.ts';
import { joinPath, parseRegistryUrl } from '../clients/oci/reference.ts';
import type { ChartStore } from '../clients/oci/registry.ts';
import { parseVersion } from '../lib/version-range.ts';
import { type AppChart, describeDeletion, type LiveAppChart, type Marks } from '../model/appchart.ts';
import type { Chart } from '../model/chart.ts';
import { repositoryName, sameLocation, splitChartReference, toOciTag } from '../model/location.ts';
import { UserError } from '../model/problem.ts';
import type { Put, StoredChart, Target, WriteResult } from '../model/target.ts';
import { listSome } from '../model/wording.ts';

/** The AppChart resources of a target that keeps them apart from the charts. */
export interface AppChartStore {
  get(name: string): Promise<LiveAppChart | undefined>;
  /** Creates it when `live` is absent. Throws `changedSincePlan` when the target holds anything but `live`. */
  write(appChart: AppChart, marks: Marks, live: LiveAppChart | undefined): Promise<LiveAppChart>;
  /**
   * Gives the finalizers that keep it from going at once. Succeeds when it is already gone, and throws
   * `changedSincePlan` when the target holds anything but `live`.
   */
  delete(live: LiveAppChart): Promise<string[]>;
}

export function changedSincePlan(what: string): UserError {
  return new UserError(`${what} changed after planning`, 'plan again');
}

/** Runs a later step of a change. Its failure also says what the earlier steps have done. */
function afterStep<T>(done: string, step: () => Promise<T>): Promise<T> {
  return step().catch((thrown) => {
    if (!(thrown instanceof UserError)) throw thrown;
    throw Object.assign(new UserError(`${thrown.message}\n${done}`), { cause: thrown });
  });
}

type ChartOperations = Pick<Target, 'inspect' | 'pull' | 'put' | 'remove' | 'lacks'>;

/** Writes to the AppCharts and to the stored charts in an order that is safe to interrupt at any point. */
export function registryBacked(
  appCharts: AppChartStore,
  charts: () => ChartStore,
  verify: boolean,
  installationIds: () => Promise<string[]> = async () => [],
): ChartOperations {
  /** Whether another installation on the same registry path uses a chart. `reference` is a tag or a manifest's digest. */
  async function isUsedByOthers(name: string, reference: string): Promise<boolean> {
    return (await charts().shared?.isUsedByOthers(repositoryName(name), reference, await installationIds())) ?? false;
  }

  /** Without the marker, one installation could prune the chart from under the other's apps. So a failure stops the change. */
  async function markShared(name: string, chart: string | Buffer): Promise<void> {
    await charts()
      .shared?.markShared(repositoryName(name), chart)
      .catch((thrown) => {
        if (!(thrown instanceof UserError)) throw thrown;
        throw new UserError(
          `another installation uses the stored chart, and it cannot be marked as shared: ${thrown.message}`,
          'if the registry refuses the marker for good, give each installation a registry path of its own',
        );
      });
  }

  async function read(name: string, reference: string): Promise<Chart | undefined> {
    const archive = await charts().pull(repositoryName(name), reference);
    // An archive that Helm could not load counts as missing.
    return (
      archive &&
      unpackChart(archive).catch((thrown) => (thrown instanceof UserError ? undefined : Promise.reject(thrown)))
    );
  }

  async function inspect(name: string, version: string, live: LiveAppChart | undefined): Promise<StoredChart> {
    try {
      const tag = await charts().resolve(repositoryName(name), toOciTag(version));
      if (tag.state !== 'present') return tag;
      if (!verify && live?.marks?.digest && live.marks.manifest === tag.manifest) {
        return { ...tag, digest: live.marks.digest };
      }
      const chart = await read(name, tag.manifest);
      const usedByOthers = await isUsedByOthers(name, tag.manifest);
      return { ...tag, digest: chart && chartDigest(chart), ...(usedByOthers && { usedByOthers }) };
    } catch (thrown) {
      if (thrown instanceof UserError) return { state: 'unknown', reason: thrown.message };
      throw thrown;
    }
  }

  /** Throws unless the tag still holds what the plan saw there, or the content that is wanted. */
  async function recheckTag(
    { appChart: { name }, marks, stored, chart }: Put,
    version: string,
  ): Promise<{ isShared: boolean }> {
    const now = await charts().resolve(repositoryName(name), toOciTag(version));
    if (now.state === 'present') {
      const isAsPlanned = stored?.state === 'present' && now.manifest === stored.manifest;
      const found = isAsPlanned ? undefined : await read(name, now.manifest);
      if (isAsPlanned || (found && chartDigest(found) === marks.digest))
        return { isShared: await isUsedByOthers(name, now.manifest) };
    } else if (now.state === 'unknown' || (now.state === 'denied' && !chart)) {
      throw new UserError(now.reason);
    } else if (chart) {
      return { isShared: false };
    }
    throw changedSincePlan(`the stored chart ${repositoryName(name)}:${version}`);
  }

  /** Returns the digest of the manifest. */
  async function push(put: Put, chart: Chart): Promise<string> {
    const { name } = put.appChart;
    const { metadata } = chart;
    // A registry has no preconditions, so everything is checked again between the upload and the tag.
    async function beforeTagging(manifest: Buffer): Promise<void> {
      await put.assertAllowed?.();
      if ((await appCharts.get(name))?.revision !== put.live?.revision) throw changedSincePlan(`the AppChart ${name}`);
      // After an overwrite, the other installation's AppChart still points at the tag.
      if ((await recheckTag(put, metadata.version)).isShared) await markShared(name, manifest);
    }
    const [archive, ids] = [await packChart(chart), await installationIds()];
    return charts().push(repositoryName(name), toOciTag(metadata.version), archive, metadata, beforeTagging, ids);
  }

  async function removeTags(name: string): Promise<WriteResult> {
    const left: string[] = [];
    const { refused } = await charts().removeAll(repositoryName(name), async (tag) => {
      if (await isUsedByOthers(name, tag)) left.push(tag);
      return left.includes(tag);
    });
    if (refused)
      return { warning: `its chart stays in the registry, which refuses deletes (${refused})`, leftTags: true };
    return left.length > 0
      ? {
          warning: `the registry keeps the tags that another installation stored or shares (${listSome(left)})`,
          leftTags: true,
        }
      : {};
  }

  async function leaveRegistry({ appChart, marks, live }: Put): Promise<WriteResult> {
    // The mark lets the next run finish the clean-up after a kill.
    const moved = await appCharts.write(appChart, { ...marks, cleanup: true }, live);
    return afterStep('it already points at the external chart, and the next run finishes the clean-up', async () => {
      const result = await removeTags(appChart.name);
      await appCharts.write(appChart, marks, moved);
      return result;
    });
  }

  return {
    inspect,
    async lacks({ helmRepo, helmChart }) {
      const { chart, version } = splitChartReference(helmChart);
      if (!helmRepo) return (await charts().resolve(chart, toOciTag(version))).state === 'absent';
      const path = joinPath(parseRegistryUrl(helmRepo)?.path ?? '', chart);
      // A range is no tag.
      return parseVersion(version) !== undefined && Boolean(await charts().shared?.lacks(path, toOciTag(version)));
    },
    pull: (name, version) => read(name, toOciTag(version)),

    async put(put) {
      const { appChart, marks, live, chart, stored } = put;
      if (put.removeTags) return leaveRegistry(put);
      if (chart) {
        const manifest = await push(put, chart);
        await afterStep(`chart ${chart.metadata.version} is already stored`, () =>
          appCharts.write(appChart, { ...marks, manifest }, live),
        );
        return {};
      }
      const pointsAnew = stored && !(live && sameLocation(live.spec, appChart.spec));
      const { version } = splitChartReference(appChart.spec.helmChart);
      if (pointsAnew && (await recheckTag(put, version)).isShared) await markShared(appChart.name, toOciTag(version));
      await appCharts.write(appChart, marks, live);
      return {};
    },

    async remove({ live, removeTags: hasTags }) {
      const now = await appCharts.get(live.name);
      if (now && now.revision !== live.revision) throw changedSincePlan(`the AppChart ${live.name}`);
      const result = hasTags ? await removeTags(live.name) : {};
      const deleteIt = () => appCharts.delete(live);
      const finalizers = await (hasTags && !result.warning
        ? afterStep('its tags are already removed', deleteIt)
        : deleteIt());
      if (finalizers.length === 0) return result;
      return { ...result, warning: [result.warning, describeDeletion(finalizers)].filter(Boolean).join('\n') };
    },
  };
}
