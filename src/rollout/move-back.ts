import { type App, appId } from '../model/appchart.ts';
import { UserError } from '../model/problem.ts';
import { type Reason, reason, sentenceOf } from '../model/reason.ts';
import type { Rollout } from './context.ts';
import { deploy } from './deploy.ts';
import { assertUnchanged } from './guards.ts';
import type { Sight } from './look.ts';
import { whyNotDeployable } from './obstacles.ts';

async function tryMoveBack(rollout: Rollout, app: App, wasDeployed: boolean): Promise<Reason | undefined> {
  const { runtime, lookout, lock, epinio, from, to } = rollout;
  runtime.stopping.throwIfAborted();
  if (lock.sent.has(appId(app))) return reason('release-busy', 'its release is not quiet');
  const [sight] = (await lookout.sights([app])) as [Sight];
  if (sight.stored?.chart === from.name) return undefined;
  if (sight.stored && sight.stored.chart !== to.name) return reason('changed', 'someone else has moved it since');
  const obstacle = whyNotDeployable(sight);
  if (obstacle) return obstacle;
  await assertUnchanged(lookout, from);
  runtime.log.info(`Moving ${appId(app)} back to ${from.name}`);
  if (wasDeployed) return (await deploy(rollout, app, sight, from.name)).failure;
  // Helm has rolled back. Epinio restores the AppChart's name too, but not once its caller has gone.
  lock.assertHeld();
  const { end } = await epinio.updateApp(app, { appchart: from.name, restart: false });
  return end === 'done' ? undefined : reason('deploy-refused', 'Epinio did not confirm the change');
}

/** For an app that failed after a move. Gives what became of it. */
export async function moveBack(rollout: Rollout, app: App, wasDeployed: boolean): Promise<Reason> {
  const { from, to } = rollout;
  const failure = await tryMoveBack(rollout, app, wasDeployed).catch((thrown) =>
    thrown instanceof UserError ? reason('run', thrown.message) : Promise.reject(thrown),
  );
  if (!failure) return reason('moved-back', `it was moved back to ${from.name}`);
  const wayOut = `to move it back, run epinio app update ${app.name} --app-chart ${from.name} in its namespace once its release is deployed`;
  return reason(
    'not-moved-back',
    `it may still use ${to.name}, since it was not moved back (${sentenceOf(failure)})`,
    wayOut,
  );
}
