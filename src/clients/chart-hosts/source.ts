import { highestMatch } from '../../lib/version-range.ts';
import { MissingError } from './errors.ts';

/** One version of a chart on a host. */
export interface Release {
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
export interface Source {
  /** The version that is written exactly so, else the highest in that range. */
  find(name: string, version: string): Promise<Release>;
}

export function versionNotFound(place: string, name: string, wanted: string, versions: string[]): MissingError {
  if (versions.length === 0) {
    return new MissingError(`${place} has no chart ${name}; check the name and the repository`);
  }
  const newest = highestMatch(versions, '*') ?? highestMatch(versions, '>=0.0.0-0');
  const advice = newest ? `its newest is ${newest}` : 'it has none that Helm can choose';
  return new MissingError(`${place} has no version ${wanted} of ${name}; ${advice}`);
}
