// Why an app must not be deployed now.
import { isDeepStrictEqual } from 'node:util';
import { at, listAt, mapAt, textAt } from '../lib/data.ts';
import { type Reason, reason } from '../model/reason.ts';
import { readSetting } from '../model/setting.ts';
import type { Sight } from './look.ts';
import { whyUnsettled } from './pods.ts';

export const STAGING = reason('staging', 'it is staging', 'roll out again when its build has ended');

export const MAY_BE_DEPLOYING = reason(
  'release-busy',
  'a deploy that an earlier run sent may still be running',
  'roll out again in a few minutes',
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
 * not what the app runs.
 */
export function undeployedChanges({ stored, release, data }: Sight): string[] {
  if (!stored || !release) return [];
  const last = mapAt(release.values, 'epinio');
  const variables = listAt(last, 'env').map((entry) => [textAt(entry, 'name'), textAt(entry, 'value')]);
  const routes = listAt(last, 'routes').map((route) => textAt(route, 'domain') + textAt(route, 'path'));
  const sorted = (texts: readonly unknown[]) => texts.map((text) => String(text).replace(/\/$/, '')).sort();
  const isSame = {
    image: isSameImage(stored.image, textAt(last, 'imageURL')),
    environment: isDeepStrictEqual({ ...data?.environment }, Object.fromEntries(variables)),
    instances: data?.instances === undefined || data.instances === at(last, 'replicaCount'),
    settings: Object.entries(stored.settings).every(([name, text]) =>
      isSameSetting(text, at(release.values, 'userConfig', name)),
    ),
    configurations: isDeepStrictEqual(
      sorted(data?.configurations?.map(({ name }) => name) ?? []),
      sorted(listAt(last, 'configurations')),
    ),
    routes: isDeepStrictEqual(sorted(stored.routes), sorted(routes)),
  };
  return Object.entries(isSame).flatMap(([part, same]) => (same ? [] : [part]));
}

/** What forbids any deploy, also the one that moves an app back. */
export function whyNotDeployable(sight: Sight): Reason | undefined {
  const { stored, release, data, isStaging } = sight;
  if (!stored) return reason('app-gone', 'it was deleted');
  if (isStaging) return STAGING;
  if (!release) return reason('not-deployed', 'it is not deployed');
  if (release.status !== 'deployed') {
    return reason(
      'release-busy',
      `its Helm release is ${release.status}, and a deploy now would uninstall the app first`,
    );
  }
  if (data?.instances === 0)
    return reason('stopped', 'it is stopped, and takes the chart of its AppChart when it is started');
  const changes = undeployedChanges(sight);
  if (changes.length === 0) return undefined;
  const fact = `a deploy would also change its ${changes.join(' and ')}, since Epinio has stored something else than it runs`;
  return reason('undeployed-changes', fact, 'ask its owner to push or restart it');
}

export function obstacleOf(sight: Sight): Reason | undefined {
  const unsettled = whyUnsettled(sight.pods);
  return (
    whyNotDeployable(sight) ?? (unsettled ? reason('unhealthy', `it is unhealthy already: ${unsettled}`) : undefined)
  );
}
