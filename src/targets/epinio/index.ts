import { describeDeletion } from '../../model/appchart.ts';
import { FIRST_WITH_PUSH, isKnownOlder } from '../../model/epinio-version.ts';
import { repositoryName } from '../../model/location.ts';
import { UserError } from '../../model/problem.ts';
import type { Runtime } from '../../model/runtime.ts';
import type { Target } from '../../model/target.ts';
import type { Options } from '../../options/table.ts';
import { openEpinioApi } from './api.ts';
import { mayWriteCharts, observe, UNSEEN_REGISTRY, usersLookup } from './observe.ts';
import { FIRST_WITH_WRITES, needsRole, needsVersion } from './refusal.ts';
import { type EpinioSession, put, remove } from './writes.ts';

export async function openEpinioTarget(runtime: Runtime, options: Options): Promise<Target> {
  if (options.registry) {
    throw new UserError("Epinio's API stores charts in its own registry only", 'leave out --registry or --epinio-url');
  }
  const api = await openEpinioApi(runtime, options);
  const session: EpinioSession = { api, runtime, registry: UNSEEN_REGISTRY };
  let withHiddenUsers = new Set<string>();

  async function assertVersion(attempt: string, first: string): Promise<void> {
    const actual = await api.version();
    if (!isKnownOlder(actual, first)) return;
    throw new UserError(`cannot ${attempt} through the API of Epinio ${actual}`, needsVersion(first));
  }

  return {
    name: { kind: 'epinio', name: `Epinio at ${api.url}` },

    async observe() {
      const installation = await observe(api);
      withHiddenUsers = new Set(installation.appCharts.filter((live) => live.hiddenUsers).map(({ name }) => name));
      session.registry = installation.registry.url;
      return installation;
    },

    // The registry cannot be read. The live version has its recorded digest, and any other version is pushed again.
    async inspect(name, chartVersion, live) {
      const digest = live?.marks?.digest;
      const isLive =
        live?.spec.helmRepo === session.registry && live.spec.helmChart === `${repositoryName(name)}:${chartVersion}`;
      return digest && isLive ? { state: 'present', digest } : { state: 'absent' };
    },

    pull: async () => undefined,
    usersOf: usersLookup(api, (name) => withHiddenUsers.has(name)),

    async prepare() {
      await assertVersion('write AppCharts', FIRST_WITH_WRITES);
      const user = await api.user();
      if (mayWriteCharts(user)) return;
      throw new UserError(`the Epinio user ${user.user} may not write AppCharts`, needsRole('chart_write'));
    },

    async put(request) {
      // Before the delete that a move may begin with.
      if (request.chart) await assertVersion('push a chart', FIRST_WITH_PUSH);
      await put(session, request);
      return {};
    },

    // Epinio removes the tags itself.
    async remove({ live }) {
      await remove(session, live);
      // The API shows no finalizers, only that the AppChart is still there.
      const left = await api.show(live.name).catch(() => undefined);
      return left?.live.revision === live.revision ? { warning: describeDeletion([]) } : {};
    },

    close: api.close,
  };
}
