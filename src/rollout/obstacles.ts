// Why an app must not be deployed now.
import { isDeepStrictEqual } from 'node:util';
import { at, listAt, mapAt, textAt } from '../lib/data.ts';
import { releaseBusy } from '../model/apps-report.ts';
import { FIRST_WITH_FRESH_VALUES } from '../model/epinio-version.ts';
import { type Reason, reason } from '../model/reason.ts';
import { readSetting } from '../model/setting.ts';
import type { Goal } from './context.ts';
import type { Sight } from './look.ts';
import { whyUnsettled } from './pods.ts';

export const STAGING = reason('staging', 'it is staging', 'roll out again when its build has ended');

export const MAY_BE_DEPLOYING = reason(
  'release-busy',
  'a deploy that an earlier run sent may still be running',
  'roll out again in a few minutes',
);

export const VALUES_KEPT = reason(
  'values-kept',
  'it still has values that its AppChart no longer has, since this Epinio keeps them at every deploy',
  `upgrade Epinio to ${FIRST_WITH_FRESH_VALUES} or later, or give the AppChart those keys with an empty value`,
);

/** Epinio gives the cluster its own registry's images under a local address. */
function isSameImage(stored: string, deployed: string): boolean {
  const withoutHost = (image: string) => image.slice(image.indexOf('/'));
  return stored === deployed || (deployed.includes('127.0.0.1') && withoutHost(stored) === withoutHost(deployed));
}

/** The release holds a setting in the type that the AppChart gave it then. */
function isSameSetting(text: string, deployed: unknown): boolean {
  if (typeof deployed === 'number') return Number(text) === deployed;
  if (typeof deployed !== 'boolean') return text === deployed;
  const read = readSetting({ flag: { type: 'bool' } }, 'flag', text);
  return 'value' in read && read.value === deployed;
}

/**
 * A deploy takes all that Epinio has stored about the app. After a failed push, or a change without a restart, that is
 * not what the app runs. A setting that was removed lives on in the release, until a deploy `dropsOldValues`.
 */
export function undeployedChanges({ stored, release, data }: Sight, dropsOldValues = false): string[] {
  if (!stored || !release) return [];
  const last = mapAt(release.values, 'epinio');
  const variables = listAt(last, 'env').map((entry) => [textAt(entry, 'name'), textAt(entry, 'value')]);
  const routes = listAt(last, 'routes').map((route) => textAt(route, 'domain') + textAt(route, 'path'));
  const sorted = (texts: readonly unknown[]) => texts.map((text) => String(text).replace(/\/$/, '')).sort();
  const settings = mapAt(release.values, 'userConfig');
  const losesSetting = dropsOldValues && Object.keys(settings).some((name) => !Object.hasOwn(stored.settings, name));
  const isSame = {
    image: isSameImage(stored.image, textAt(last, 'imageURL')),
    environment: isDeepStrictEqual({ ...data?.environment }, Object.fromEntries(variables)),
    instances: data?.instances === undefined || data.instances === at(last, 'replicaCount'),
    settings:
      !losesSetting && Object.entries(stored.settings).every(([name, text]) => isSameSetting(text, at(settings, name))),
    configurations: isDeepStrictEqual(
      sorted(data?.configurations?.map(({ name }) => name) ?? []),
      sorted(listAt(last, 'configurations')),
    ),
    routes: isDeepStrictEqual(sorted(stored.routes), sorted(routes)),
  };
  return Object.entries(isSame).flatMap(([part, same]) => (same ? [] : [part]));
}

/** What forbids any deploy, also the one that moves an app back, which has no `goal`. */
export function whyNotDeployable(sight: Sight, goal?: Goal): Reason | undefined {
  const { stored, release, data, isStaging } = sight;
  // Nothing else takes an app that does not run off its old AppChart, which cannot be pruned until then.
  const byHand = goal?.moveTo && `move it with epinio app update --app-chart ${goal.moveTo} --no-restart`;
  if (!stored) return reason('app-gone', 'it was deleted');
  if (isStaging) return STAGING;
  if (!release) return reason('not-deployed', 'it is not deployed', byHand);
  if (release.status !== 'deployed') return releaseBusy(release.status);
  if (data?.instances === 0) {
    return reason('stopped', 'it is stopped', byHand ?? "it gets its AppChart's chart when it is started");
  }
  const changes = undeployedChanges(sight, goal && !goal.keepsOldValues && goal.fitOf(release) !== 'same');
  if (changes.length === 0) return undefined;
  const fact = `a deploy would also change its ${changes.join(' and ')}, since what Epinio has stored is not what it runs`;
  return reason('undeployed-changes', fact, 'ask its owner to push it again');
}

export function obstacleOf(sight: Sight, goal: Goal): Reason | undefined {
  const forbidden = whyNotDeployable(sight, goal);
  if (forbidden) return forbidden;
  if (goal.keepsOldValues && sight.release && goal.fitOf(sight.release) === 'extra-values') return VALUES_KEPT;
  const unsettled = whyUnsettled(sight.pods);
  return unsettled ? reason('unhealthy', `it is already unhealthy: ${unsettled}`) : undefined;
}
