// What chartsync asks of the hosts of charts, and how they fail.

import { highestMatch } from '../../lib/version-range.ts';
import type { Location } from '../../model/appchart.ts';
import { UserError } from '../../model/problem.ts';

export interface RemoteDependency {
  name: string;
  /** Exact, or a range. */
  version: string;
  repository: string;
}

export interface Download {
  archive: Buffer;
  version: string;
}

/** Charts on other hosts. Each is downloaded once for as long as this is open. Failures are `UserError`s. */
export interface RemoteCharts {
  /** With the user's credentials, and through the cache on disk. */
  dependency(dependency: RemoteDependency, how?: { cachedOnly: boolean }): Promise<Download>;
  /** As Epinio would fetch it: anonymously. */
  external(location: Location): Promise<Buffer>;
  /** Throws as `external` does, and downloads no archive that an index or a manifest vouches for. */
  findExternal(location: Location): Promise<{ publishedAt?: number }>;
  close(): Promise<void>;
}

/** The host wants a login, or another one. The message has the fact alone, since the next step depends on who asks. */
export class AccessError extends UserError {}

/** The host does not have that chart or version, as far as it tells. */
export class MissingError extends UserError {}

/** One version of a chart on a host. */
export interface HostedVersion {
  version: string;
  /** Of the archive, as the host declares it. */
  digest?: string;
  /** As a Helm repository's index says, in milliseconds since 1970. */
  publishedAt?: number;
  /** Where the archive is, for messages. */
  place: string;
  download(): Promise<Buffer>;
}

/** A Helm repository or an OCI registry. */
export interface ChartHost {
  /** The version that is written exactly so, else the highest in that range. */
  find(name: string, version: string): Promise<HostedVersion>;
}

export function versionNotFound(place: string, name: string, wanted: string, versions: string[]): MissingError {
  if (versions.length === 0) {
    return new MissingError(`${place} has no chart ${name}`, 'check the name and the repository');
  }
  const newest = highestMatch(versions, '*') ?? highestMatch(versions, '>=0.0.0-0');
  const advice = newest ? `its newest is ${newest}` : 'it has none that Helm can choose';
  return new MissingError(`${place} has no version ${wanted} of ${name}`, advice);
}
