// What the parts of a rollout share: its types, its waiting, and the checks that are repeated before each deploy.
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { type App, appId, type LiveAppChart } from '../model/appchart.ts';
import { sameLocation } from '../model/location.ts';
import { UserError } from '../model/problem.ts';
import type { Runtime } from '../model/runtime.ts';
import type { RolloutLock } from '../model/target.ts';
import type { Options } from '../options/table.ts';
import type { EpinioApi } from '../targets/epinio/api.ts';
import type { AppReply } from '../targets/epinio/replies.ts';
import type { AppReader, AppSnapshot } from './app-reader.ts';
import type { Goal } from './skip-reasons.ts';

/** An app that was judged fit for a deploy. */
export interface Candidate {
  app: App;
  /** Of the release that it was judged on. */
  revision: number;
  /** It is unhealthy, and the deploy takes it back to what it ran before. */
  isGoingBack?: boolean;
  /** Its controller does not replace Pods, so its deploy proves nothing. */
  keepsPods?: boolean;
  /** What the judgement expects of its Pod template, where that is known. */
  replacesPods?: boolean;
}

/** The rollout of one AppChart. */
export interface Rollout {
  runtime: Runtime;
  options: Pick<Options, 'soak' | 'deployTimeout' | 'requestTimeout'>;
  reader: AppReader;
  epinio: EpinioApi;
  lock: RolloutLock;
  /** As the apps were judged against them. They are the same without `--to`. */
  from: LiveAppChart;
  to: LiveAppChart;
  goal: Goal;
  /** In the order of their waves. */
  candidates: readonly Candidate[];
  /** Hides the app's secrets in an error of Epinio's. */
  mask(said: string, snapshot: AppSnapshot): string;
}

const [FIRST_PAUSE_MS, LONGEST_PAUSE_MS] = [200, 2000];

/** The pause between two polls grows with the time that has passed. It ends at a stop, and at `until`. */
export function pause({ stopping }: Runtime, since: number, until = Infinity): Promise<void> {
  const now = performance.now();
  const length = Math.min(Math.max(FIRST_PAUSE_MS, (now - since) / 4), LONGEST_PAUSE_MS, Math.max(0, until - now));
  return sleep(length, undefined, { signal: stopping }).catch(() => {});
}

export const inSeconds = (ms: number) => `${Math.round(ms / 1000)} s`;

const REPORT_EVERY_MS = 15_000;

/** Until it is disposed of, logs what the run is waiting for. A timer does so, since a request can hang for longer. */
export function reportWaiting({ log }: Runtime, describe: (waited: string) => string): Disposable {
  const began = performance.now();
  const timer = setInterval(() => log.info(describe(inSeconds(performance.now() - began))), REPORT_EVERY_MS).unref();
  return { [Symbol.dispose]: () => clearInterval(timer) };
}

/** Descriptions play no part in a deploy. */
function deployedPart({ spec: { helmChart, helmRepo, values, settings }, marks }: LiveAppChart) {
  return [helmChart, helmRepo, { ...values }, { ...settings }, marks?.digest];
}

export async function assertUnchanged(reader: AppReader, judged: LiveAppChart): Promise<void> {
  const now = await reader.appChart(judged.name);
  if (now && isDeepStrictEqual(deployedPart(now), deployedPart(judged))) return;
  throw new UserError(
    `the AppChart ${judged.name} ${now ? 'changed' : 'was deleted'} during the rollout`,
    now && 'roll out again',
  );
}

function twoInstallations({ url }: EpinioApi, what: string): UserError {
  const fact = `Epinio at ${url} does not show ${what} as the cluster does, so they may be different installations`;
  return new UserError(fact, 'check --epinio-url, --kubeconfig, --context and --namespace');
}

const isSameTime = (shown: string | null | undefined, stored: string) =>
  !shown || Date.parse(shown) === Date.parse(stored);

/** The apps were judged in the cluster, so an Epinio that serves another one must not deploy them. */
export async function assertSameAppChart({ epinio, reader, to: { name } }: Rollout): Promise<void> {
  const [shown, stored] = await Promise.all([epinio.show(name), reader.appChart(name)]);
  const isSame = shown && stored && isSameTime(shown.createdAt, stored.createdAt);
  if (!isSame || !sameLocation(shown.live.spec, stored.spec)) throw twoInstallations(epinio, `the AppChart ${name}`);
}

/** `shown` is Epinio's view of the app. The names of Pods are random, so they tell even twin installations apart. */
export function assertSameApp(epinio: EpinioApi, app: App, shown: AppReply | undefined, snapshot: AppSnapshot): void {
  const replicas = Object.keys(shown?.deployment?.replicas ?? {});
  const sharesPod = replicas.length === 0 || snapshot.running?.pods.some(({ name }) => replicas.includes(name));
  if (shown && sharesPod && isSameTime(shown.meta.createdAt, snapshot.stored?.createdAt ?? '')) return;
  throw twoInstallations(epinio, `the app ${appId(app)}`);
}
