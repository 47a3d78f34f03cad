// Why an app must not be deployed now. rollout leaves it out for that reason, and status gives the same one.

import { isDeepStrictEqual } from 'node:util';
import { type Expected, findAppState } from '../epinio/app-state.ts';
import { listAppLabels } from '../epinio/release.ts';
import { mainWorkload } from '../kube/workload.ts';
import { at, type Data, listAt, mapAt, textAt } from '../lib/data.ts';
import type { App } from '../model/appchart.ts';
import { releaseBusy } from '../model/apps-report.ts';
import { FIRST_WITH_FRESH_VALUES, isKnownOlder } from '../model/epinio-version.ts';
import type { HelmRelease } from '../model/evidence.ts';
import { type Reason, reason } from '../model/reason.ts';
import { readSetting } from '../model/setting.ts';
import { listSome } from '../model/wording.ts';
import { type AppSnapshot, releasedObjects } from './app-reader.ts';
import { activePods, whyNotStable } from './pods.ts';

/** Where a rollout takes its apps. */
export interface Goal {
  expected: Expected;
  /** This Epinio carries a release's values over to the next, whatever has changed. */
  keepsOldValues: boolean;
  /** The AppChart of `--to`. */
  moveTo?: string;
}

export function createGoal(expected: Expected, epinioVersion: string | undefined, moveTo?: string): Goal {
  return { expected, moveTo, keepsOldValues: isKnownOlder(epinioVersion, FIRST_WITH_FRESH_VALUES) };
}

/** With `extra-values`, the release differs only by values that the AppChart no longer has. */
export function compareRelease(release: HelmRelease, { expected }: Goal): 'same' | 'extra-values' | 'other' {
  // The time of an overwrite is from another machine's clock, so it must not fail a deploy that has just ended.
  const holds = (values: Expected['values']) =>
    findAppState({ level: 'releases', release }, { ...expected, values, overwrite: undefined }).state === 'current';
  if (holds(expected.values)) return 'same';
  const own = mapAt(release.values, 'chartConfig') as Expected['values'];
  return holds({ ...own, ...expected.values }) ? 'extra-values' : 'other';
}

export const STAGING = reason('staging', 'it is staging', 'roll out again when its build has ended');

export const EPINIO_IS_BUSY = reason(
  'app-busy',
  'Epinio is already building or deploying it',
  'roll out again when that has ended',
);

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

export const DEFAULTS_KEPT = reason(
  'values-kept',
  'it may still have the values.yaml from before this chart version was overwritten, since Epinio reuses values',
  'publish the change as a new version',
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
 * The settings that the release has and the app no longer has. Beside the app's settings, a release's `userConfig`
 * holds the defaults of the chart that it runs. `nextDefaults` are those of the chart that it is about to get.
 */
function removedSettings({ values, defaults }: HelmRelease, settings: Data, nextDefaults: Data): string[] {
  // An upgrade that reuses values writes them over the release's copy of the defaults, which then tells nothing.
  const isReused = at(defaults, 'epinio', 'appName') === at(values, 'epinio', 'appName');
  const isDefault = (name: string, value: unknown) =>
    value === null ||
    isDeepStrictEqual(value, at(nextDefaults, name)) ||
    (isReused ? at(nextDefaults, name) !== undefined : isDeepStrictEqual(value, at(defaults, 'userConfig', name)));
  return Object.entries(mapAt(values, 'userConfig'))
    .filter(([name, value]) => !Object.hasOwn(settings, name) && !isDefault(name, value))
    .map(([name]) => name);
}

/**
 * A deploy takes all that Epinio has stored about the app. After a failed push, or a change without a restart, that is
 * not what the app runs. A setting that was removed lives on in the release, until a deploy drops the old values.
 */
export function undeployedChanges({ stored, release, data }: AppSnapshot, goal?: Goal): string[] {
  if (!stored || !release) return [];
  const last = mapAt(release.values, 'epinio');
  const variables = listAt(last, 'env').map((entry) => [textAt(entry, 'name'), textAt(entry, 'value')]);
  const routes = listAt(last, 'routes').map((route) => textAt(route, 'domain') + textAt(route, 'path'));
  const sorted = (texts: readonly unknown[]) => texts.map((text) => String(text).replace(/\/$/, '')).sort();
  const dropsOldValues = goal && !goal.keepsOldValues && compareRelease(release, goal) !== 'same';
  const settings = [
    ...Object.entries(stored.settings).flatMap(([name, text]) =>
      isSameSetting(text, at(release.values, 'userConfig', name)) ? [] : name,
    ),
    ...(dropsOldValues ? removedSettings(release, stored.settings, mapAt(goal.expected.defaults, 'userConfig')) : []),
  ];
  const isSame = {
    image: isSameImage(stored.image, textAt(last, 'imageURL')),
    environment: isDeepStrictEqual({ ...data?.environment }, Object.fromEntries(variables)),
    instances: data?.instances === undefined || data.instances === at(last, 'replicaCount'),
    configurations: isDeepStrictEqual(
      sorted(data?.configurations?.map(({ name }) => name) ?? []),
      sorted(listAt(last, 'configurations')),
    ),
    routes: isDeepStrictEqual(sorted(stored.routes), sorted(routes)),
    [`setting${settings.length > 1 ? 's' : ''} ${listSome(settings.sort())}`]: settings.length === 0,
  };
  return Object.entries(isSame).flatMap(([part, same]) => (same ? [] : [part]));
}

/** What forbids any deploy, also the one that moves an app back, which has no `goal`. */
export function whyNotDeployable(snapshot: AppSnapshot, goal?: Goal): Reason | undefined {
  const { stored, release, isUnreadable, data, isStaging } = snapshot;
  // Nothing else takes an app that does not run off its old AppChart, which cannot be pruned until then.
  const byHand = goal?.moveTo && `move it with epinio app update --app-chart ${goal.moveTo} --no-restart`;
  if (!stored) return reason('app-gone', 'it was deleted');
  if (isStaging) return STAGING;
  if (isUnreadable) {
    return reason('release-unreadable', 'its Helm release cannot be read', 'see what helm history says of it');
  }
  if (!release) {
    return reason('not-deployed', 'it is not deployed', byHand ?? "it gets its AppChart's chart when it is pushed");
  }
  if (release.status !== 'deployed') return releaseBusy(release.status);
  if (data?.instances === 0) {
    return reason('stopped', 'it is stopped', byHand ?? "it gets its AppChart's chart when it is started");
  }
  const changes = undeployedChanges(snapshot, goal);
  if (changes.length === 0) return undefined;
  const fact = `a deploy would also change its ${changes.join(' and ')}, since what Epinio has stored is not what it runs`;
  return reason('undeployed-changes', fact, 'ask its owner to push it again');
}

/** How the labels of an app's Pods differ from those by which Epinio finds them, in the words of `check`. */
export function findLabelFault(app: App, labels: Data | undefined): Reason | undefined {
  const wanted = labels ? listAppLabels(app.name, app.namespace) : [];
  const [key, , from] = wanted.find(([name, value]) => textAt(labels, name) !== value) ?? [];
  if (!key) return undefined;
  const fact = textAt(labels, key) ? `the Pods' label ${key} is wrong` : `the Pods lack the label ${key}`;
  return reason('pod-identity', fact, `have the chart set it to ${from}`);
}

export function releasedPodLabels(release: HelmRelease | undefined): Data | undefined {
  return mainWorkload(releasedObjects(release), textAt(release?.values, 'epinio', 'imageURL'))?.labels;
}

/** An update does not deploy an app whose Pods Epinio cannot find, and a restart can change the image's tag. */
function deployByHand(moveTo?: string): string {
  return `ask its owner to push it again${moveTo ? ` with --app-chart ${moveTo}` : ''}`;
}

/** Why no Pod is found for an app that should run. Epinio answers an update of such an app without deploying it. */
export function whyNoPods({ stored, release }: AppSnapshot, moveTo?: string): Reason {
  const fault = stored && findLabelFault(stored, releasedPodLabels(release));
  if (!fault)
    return reason('unhealthy', 'it has no Pods', `see why with kubectl get events, or ${deployByHand(moveTo)}`);
  const fact = `Epinio cannot find its Pods, and so does not redeploy it on an update: ${fault.fact}`;
  return reason(fault.code, fact, `${fault.wayOut}, or ${deployByHand(moveTo)}`);
}

/** `nextLabels` are those that the deploy would give its Pods, where they are known. */
export function findSkipReason(snapshot: AppSnapshot, goal: Goal, nextLabels?: Data): Reason | undefined {
  const { stored, release, running } = snapshot;
  const forbidden = whyNotDeployable(snapshot, goal);
  if (forbidden) return forbidden;
  if (goal.keepsOldValues && release && compareRelease(release, goal) === 'extra-values') return VALUES_KEPT;
  if (running && activePods(running.pods).length === 0) return whyNoPods(snapshot, goal.moveTo);
  const hidden = stored && findLabelFault(stored, nextLabels);
  if (hidden) {
    const fact = `after the deploy, neither Epinio nor chartsync would find its Pods: ${hidden.fact}`;
    return reason(hidden.code, fact, `${hidden.wayOut}, or ${deployByHand(goal.moveTo)}`);
  }
  const unstable = running && whyNotStable(running);
  const wayOut = `fix it first, or deploy it as it is with epinio app update --app-chart ${goal.moveTo ?? stored?.chart}`;
  return unstable ? reason('unhealthy', `it is already unhealthy: ${unstable}`, wayOut) : undefined;
}
