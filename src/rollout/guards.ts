// What is asked again before each deploy.
import { isDeepStrictEqual } from 'node:util';
import { type App, appId, type LiveAppChart } from '../model/appchart.ts';
import { FIRST_WITH_MOVES, isKnownOlder } from '../model/epinio-version.ts';
import { sameLocation } from '../model/location.ts';
import { UserError } from '../model/problem.ts';
import type { EpinioApi } from '../targets/epinio/api.ts';
import type { AppReply } from '../targets/epinio/replies.ts';
import type { Lookout, Sight } from './look.ts';

export function assertCanMove(epinioVersion: string | undefined): void {
  if (!isKnownOlder(epinioVersion, FIRST_WITH_MOVES)) return;
  throw new UserError(
    `Epinio ${epinioVersion} cannot move a running app to another AppChart; --to needs ${FIRST_WITH_MOVES} or later`,
  );
}

/** Descriptions play no part in a deploy. */
function deployedPart({ spec: { helmChart, helmRepo, values, settings }, marks }: LiveAppChart) {
  return [helmChart, helmRepo, { ...values }, { ...settings }, marks?.digest];
}

export async function assertUnchanged(lookout: Lookout, judged: LiveAppChart): Promise<void> {
  const now = await lookout.appChart(judged.name);
  if (now && isDeepStrictEqual(deployedPart(now), deployedPart(judged))) return;
  throw new UserError(
    `the AppChart ${judged.name} ${now ? 'changed' : 'was deleted'} during the rollout${now ? '; roll out again' : ''}`,
  );
}

function twoInstallations({ url }: EpinioApi, what: string): UserError {
  const fact = `Epinio at ${url} does not show ${what} as the cluster does, so they may be different installations`;
  return new UserError(`${fact}; check --epinio-url, --kubeconfig, --context and --namespace`);
}

const isSameTime = (shown: string | null | undefined, stored: string) =>
  !shown || Date.parse(shown) === Date.parse(stored);

/** The apps were judged in the cluster, so an Epinio that serves another one must not deploy them. */
export async function assertSameAppChart(epinio: EpinioApi, lookout: Lookout, name: string): Promise<void> {
  const [shown, stored] = await Promise.all([epinio.show(name), lookout.appChart(name)]);
  if (shown && stored && isSameTime(shown.createdAt, stored.createdAt) && sameLocation(shown.live.spec, stored.spec))
    return;
  throw twoInstallations(epinio, `the AppChart ${name}`);
}

/** `shown` is Epinio's view of the app. The names of Pods are random, so they tell even twin installations apart. */
export function assertSameApp(epinio: EpinioApi, app: App, shown: AppReply | undefined, { stored, pods }: Sight) {
  const replicas = Object.keys(shown?.deployment?.replicas ?? {});
  const sharesPod = replicas.length === 0 || pods.some(({ name }) => replicas.includes(name));
  if (shown && sharesPod && isSameTime(shown.meta.createdAt, stored?.createdAt ?? '')) return;
  throw twoInstallations(epinio, `the app ${appId(app)}`);
}
