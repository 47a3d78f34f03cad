import type { ChartStore } from '../clients/oci/store.ts';
import { repositoryOf } from '../model/location.ts';
import { UserError } from '../model/problem.ts';
import type { WriteResult } from '../model/target.ts';

/** The other installations that keep charts under the same registry path. A `reference` is a tag or a manifest's digest. */
export function otherInstallations(charts: () => ChartStore, ownIds: () => Promise<string[]>) {
  return {
    async use(name: string, reference: string): Promise<boolean> {
      return (await charts().shared?.isUsedByOthers(repositoryOf(name), reference, await ownIds())) ?? false;
    },

    /** A registry that refuses the marker does not stop the change: a lost chart is stored again by the next apply. */
    async share(name: string, reference: string): Promise<WriteResult> {
      try {
        await charts().shared?.markShared(repositoryOf(name), reference);
        return {};
      } catch (thrown) {
        if (!(thrown instanceof UserError)) throw thrown;
        return { warning: `another installation may remove the chart that it shares with this one: ${thrown.message}` };
      }
    },
  };
}
