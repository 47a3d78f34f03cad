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
  // An earlier run that was cut short may have moved it, but it may as well have been there all along.
  if (app.chart === to.name) return reason('changed', 'this run did not move it');
  runtime.stopping.throwIfAborted();
  if (lock.sent.has(appId(app))) return reason('release-busy', 'its release is not quiet');
  const [sight] = (await lookout.sights([app])) as [Sight];
  // Epinio restores the name after any error, also one that came when Helm had deployed the new chart.
  if (sight.stored?.chart === from.name && !wasDeployed) return undefined;
  if (sight.stored && ![from.name, to.name].includes(sight.stored.chart))
    return reason('changed', 'someone else has moved it since');
  const obstacle = whyNotDeployable(sight);
  if (obstacle) return obstacle;
  await assertUnchanged(lookout, from);
  runtime.log.info(`Moving ${appId(app)} back to ${from.name}`);
  if (wasDeployed) {
    const { release, failure } = await deploy(rollout, app, sight, from.name);
    if (!release || !failure) return failure;
  }
  // The release is the old AppChart's, and the name may not be: Epinio cannot restore it once its caller has gone.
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
  if (!failure)
    return reason('moved-back', wasDeployed ? `it was moved back to ${from.name}` : `it stays on ${from.name}`);
  const wayOut = `to move it back, run epinio app update ${app.name} --app-chart ${from.name} in its namespace once its release is deployed`;
  return reason(
    'not-moved-back',
    `it may still use ${to.name}, since it was not moved back (${sentenceOf(failure)})`,
    wayOut,
  );
}
