// Which live AppCharts this repository may change. The owner in their marks tells, unless the marks were copied.

import { posix } from 'node:path';
import type { LiveAppChart, Marks } from './appchart.ts';
import type { Desired } from './desired.ts';
import { repositoryName, splitChartReference } from './location.ts';
import { groupBy } from './records.ts';
import { isYamlName } from './repository.ts';

/** An owner that still holds a URL, as the first release recorded a remote that it could not take apart. */
const WHOLE_URL = /^(?:local\/|[\w+-]+\/:).*?[a-z][a-z\d+.-]+:\/(?:.*@)?([^/:?#@]+)(?::\d*)?([^?#]*).*$/s;

/** Where a host serves one repository under two paths: the other spelling, and the one that counts. */
const SPELLINGS: readonly (readonly [RegExp, string])[] = [
  [WHOLE_URL, '$1$2'],
  [/^(?:www\.|altssh\.)(github\.com|gitlab\.com|bitbucket\.org)\//, '$1/'],
  // Bitbucket Server, over HTTPS. On GitLab, scm would be a group.
  [/^(?!local\/|gitlab)([^/]+)(?:\/bitbucket|\/stash|\/git)?\/scm(\/[^/]+\/[^/]+)$/, '$1$2'],
  [/^vs-ssh\.visualstudio\.com\/v3\//, 'dev.azure.com/'],
  [/^([^./]+)\.visualstudio\.com\/(?:defaultcollection\/)?/, 'dev.azure.com/$1/'],
];

/** The one name for all spellings of an owner, old marks included. It holds no login. */
export function canonicalOwner(owner: string): string {
  return SPELLINGS.reduce((text, [spelling, canonical]) => text.replace(spelling, canonical), owner);
}

export function sameOwner(a: string, b: string): boolean {
  return a === b || canonicalOwner(a) === canonicalOwner(b);
}

export interface Ownership {
  /** Its marks name this repository, and were written for this very AppChart. */
  isOurs(live: LiveAppChart): boolean;
  /** Its marks were written for another AppChart, and copied. */
  isCopy(live: LiveAppChart): boolean;
}

/** Whether chartsync could have given that name to what it found at the source. */
function fitsName(name: string, { source, versionOf }: Marks): boolean {
  if (versionOf && !name.startsWith(`${versionOf}-`)) return false;
  return isYamlName(source) || source === '.' || posix.basename(source) === (versionOf ?? name);
}

export function findOwnership(
  appCharts: readonly LiveAppChart[],
  desired: Pick<Desired, 'appCharts' | 'owner'>,
): Ownership {
  const declaredAt = new Map(desired.appCharts.map(({ name, source }) => [name, source]));
  const bySource = groupBy(appCharts, ({ marks }) => marks?.source ?? '');

  /** Marks of format 1 do not name their AppChart, so a copy is told by what does not fit. */
  function looksCopied({ name, spec, marks, writtenByOthers }: LiveAppChart & { marks: Marks }): boolean {
    const { chart } = splitChartReference(spec.helmChart);
    const borrowsChart =
      Boolean(marks.digest) && chart.startsWith(repositoryName('')) && chart !== repositoryName(name);
    const twins = (bySource.get(marks.source) ?? []).filter(
      (other) => other.name !== name && other.marks?.owner === marks.owner,
    );
    // While its source declares it, a location that does not fit is more likely an edit by hand.
    if (declaredAt.get(name) === marks.source) {
      return (
        borrowsChart &&
        twins.some((other) => chart === repositoryName(other.name) && other.marks?.digest === marks.digest)
      );
    }
    const hasOriginal = writtenByOthers && twins.some((other) => other.writtenByOthers === false);
    return borrowsChart || hasOriginal || !fitsName(name, marks);
  }

  function isCopy(live: LiveAppChart): boolean {
    const { marks } = live;
    if (!marks) return false;
    return marks.name === undefined ? looksCopied({ ...live, marks }) : marks.name !== live.name;
  }

  return {
    isCopy,
    isOurs: (live) => live.marks !== undefined && sameOwner(live.marks.owner, desired.owner ?? '') && !isCopy(live),
  };
}
