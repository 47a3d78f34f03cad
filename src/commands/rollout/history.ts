// What earlier rollouts left behind. It is read from the apps, since a rollout keeps no state.

import { releaseName } from '../../epinio/release.ts';
import { type Expected, mapFacts, standingAgainst } from '../../epinio/standing.ts';
import { type App, appId } from '../../model/appchart.ts';
import type { ClusterEvidence } from '../../model/evidence.ts';
import { error, type Problem, warning } from '../../model/problem.ts';
import { lastRelease } from '../../observe/releases.ts';
import type { Candidate } from '../../rollout/context.ts';
import type { Lookout } from '../../rollout/look.ts';
import { troubleOf } from '../../rollout/pods.ts';

/** Whether the app ran `expected` before its last deploy. To go back there is the cure for an app that this made unhealthy. */
export async function isGoingBack({ cluster }: ClusterEvidence, app: App, revision: number, expected: Expected) {
  const labels = `owner=helm,status=superseded,name=${releaseName(app.name)},version=${revision - 1}`;
  const { value = [] } = await cluster.list(
    { apiVersion: 'v1', plural: 'secrets', namespace: app.namespace },
    { labels },
  );
  return standingAgainst({ level: 'releases', release: lastRelease(value) }, expected).state === 'current';
}

const APPS_SAMPLED = 9;

/** Whether most of the candidates go back to what they ran before. A few tell, and some may have been pushed since. */
export async function isRollback(evidence: ClusterEvidence, candidates: readonly Candidate[], expected: Expected) {
  const sample = candidates.slice(0, APPS_SAMPLED);
  const answers = await Promise.all(sample.map(({ app, revision }) => isGoingBack(evidence, app, revision, expected)));
  return answers.filter(Boolean).length > sample.length / 2;
}

export async function thoseAt(evidence: ClusterEvidence, apps: readonly App[], expected: Expected): Promise<App[]> {
  const found = await mapFacts(apps, evidence.readApps, (facts, app) =>
    facts.release?.status === 'deployed' && standingAgainst(facts, expected).state === 'current' ? [app] : [],
  );
  return found.flat();
}

/** Among apps that run the new chart, those that are unwell, as after a failed soak. */
export async function troublesAmong(lookout: Lookout, apps: readonly App[], stops: boolean): Promise<Problem[]> {
  const pods = await lookout.pods(apps);
  return apps.flatMap((app) => {
    const trouble = troubleOf(pods.get(appId(app)) ?? [], Date.now());
    if (!trouble) return [];
    const fact = `${appId(app)} already runs the chart that is being rolled out, and ${trouble.fact}`;
    return trouble.isAcute && stops
      ? error(
          'app-unwell',
          `${fact}; revert the change or, if the chart is not to blame, fix the app or pass --exclude ${appId(app)}`,
        )
      : warning('app-unwell', fact);
  });
}
