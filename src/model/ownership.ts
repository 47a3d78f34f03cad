import { posix } from 'node:path';
import type { LiveAppChart, Marks } from './appchart.ts';
import type { Desired } from './desired.ts';
import { repositoryOf, splitChartReference } from './location.ts';
import { sameOwner } from './owner.ts';
import { groupBy } from './records.ts';
import { isYamlName } from './spec-file.ts';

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

export function ownershipAmong(
  appCharts: readonly LiveAppChart[],
  desired: Pick<Desired, 'appCharts' | 'owner'>,
): Ownership {
  const declaredAt = new Map(desired.appCharts.map(({ name, source }) => [name, source]));
  const bySource = groupBy(appCharts, ({ marks }) => marks?.source ?? '');

  /** Marks of format 1 do not name their AppChart, so a copy is told by what does not fit. */
  function looksCopied({ name, spec, marks, writtenByOthers }: LiveAppChart & { marks: Marks }): boolean {
    const { chart } = splitChartReference(spec.helmChart);
    const borrowsChart = Boolean(marks.digest) && chart.startsWith(repositoryOf('')) && chart !== repositoryOf(name);
    const twins = (bySource.get(marks.source) ?? []).filter(
      (other) => other.name !== name && other.marks?.owner === marks.owner,
    );
    // While its source declares it, a location that does not fit is more likely an edit by hand.
    if (declaredAt.get(name) === marks.source) {
      return (
        borrowsChart &&
        twins.some((other) => chart === repositoryOf(other.name) && other.marks?.digest === marks.digest)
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
