import { type App, appId } from '../model/appchart.ts';
import { type Reason, reason } from '../model/reason.ts';
import { pause, type Rollout } from './context.ts';
import { assertUnchanged } from './guards.ts';
import { faultBetween, type Pod, whyUnsettled } from './pods.ts';

export interface Watched {
  app: App;
  /** At the last look. At first, from before the deploy. */
  pods: Pod[];
}

/** Takes one look at the apps, and reports each one that has gone bad. Gives the others. */
export async function lookAgain(
  { lookout }: Pick<Rollout, 'lookout'>,
  watched: readonly Watched[],
  onFault: (app: App, fault: Reason) => void,
): Promise<Watched[]> {
  const now = await lookout.pods(watched.map(({ app }) => app));
  return watched.flatMap(({ app, pods: before }) => {
    const pods = now.get(appId(app)) ?? [];
    const fault = faultBetween(before, pods);
    if (fault) onFault(app, fault);
    return fault ? [] : [{ app, pods }];
  });
}

/**
 * Waits until the apps' Pods are ready, and watches them for the soak time. They must also be ready at its end.
 * Once `hasFailed`, it only waits until they are ready. Gives the apps that stayed well.
 */
export async function soak(
  rollout: Pick<Rollout, 'runtime' | 'options' | 'lookout' | 'to'>,
  wave: readonly Watched[],
  { onFault, hasFailed }: { onFault(app: App, fault: Reason): void; hasFailed(): boolean },
): Promise<Watched[]> {
  const { runtime, options } = rollout;
  const began = performance.now();
  let watched = [...wave];
  let soakEnds: number | undefined;
  while (watched.length > 0) {
    runtime.stopping.throwIfAborted();
    const now = performance.now();
    watched = await lookAgain(rollout, watched, onFault);
    // Whoever reverts the change should not have to wait for a long soak, which holds the Lease.
    await assertUnchanged(rollout.lookout, rollout.to);
    const isSettled = watched.every(({ pods }) => !whyUnsettled(pods));
    if (isSettled) soakEnds ??= now + options.soak;
    if (isSettled && (hasFailed() || now >= (soakEnds ?? now))) break;
    if (now - (soakEnds ?? began) > options.deployTimeout) {
      return watched.filter(({ app, pods }) => {
        const why = whyUnsettled(pods);
        if (why) onFault(app, reason('pod-unready', `${why}, after ${options.deployTimeout / 1000} s`));
        return !why;
      });
    }
    if (soakEnds && now < soakEnds) {
      const seconds = (ms: number) => Math.round(ms / 1000);
      runtime.log.progress('Seconds of soak', seconds(options.soak - (soakEnds - now)), seconds(options.soak));
    }
    await pause(runtime, began, soakEnds && now < soakEnds ? soakEnds : undefined);
  }
  return watched;
}
