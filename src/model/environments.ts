import { withWayOut } from './problem.ts';
import { suggest } from './wording.ts';

export interface EnvironmentSettings {
  /** It takes only what the lock records. */
  pinned: boolean;
  /** Set when `chartsync.yaml` gives this environment an owner. */
  owner?: string;
}

/** The environments that `chartsync.yaml` declares. There is at least one. */
export interface Environments {
  /** Holds that file and the lock, and all overlays lie below it. Absolute. */
  folder: string;
  byName: ReadonlyMap<string, EnvironmentSettings>;
}

export const ENVIRONMENT_NAME = /^[A-Za-z0-9][\w.-]{0,62}$/;

export const LOCK_FILE = 'chartsync.lock';

/** Why `name` is no environment of the repository, with the next step. Undefined when it is one. */
export function describeUnknown(environments: Environments | undefined, name: string): string | undefined {
  if (!environments)
    return withWayOut(
      `there is no environment ${name}`,
      'declare it in a chartsync.yaml in the scanned folder or above it',
    );
  if (environments.byName.has(name)) return undefined;
  return withWayOut(`chartsync.yaml declares no environment ${name}`, suggest(name, [...environments.byName.keys()]));
}

export function isPinned(environments: Environments | undefined, name: string | undefined): boolean {
  return environments?.byName.get(name ?? '')?.pinned ?? false;
}
