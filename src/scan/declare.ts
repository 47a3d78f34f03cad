import { posix } from 'node:path';
import { parseVersion } from '../lib/version-range.ts';
import { type DeclaredAppChart, hasNoSpec, isAppChartName, type Location } from '../model/appchart.ts';
import type { SourceChart } from '../model/chart.ts';
import { splitChartReference } from '../model/location.ts';
import { splitMarkLine } from '../model/mark-line.ts';
import { describePlace, error, type Problem } from '../model/problem.ts';
import { groupBy } from '../model/records.ts';
import type { Options } from '../options/table.ts';
import type { Spec } from './spec.ts';

export function exactVersionOf({ helmChart, helmRepo }: Location): string | undefined {
  const version = helmRepo
    ? splitChartReference(helmChart).version
    : /-(v?\d+\.\d+\.\d+[^/?]*)\.(?:tgz|tar\.gz)(?:\?|$)/.exec(helmChart)?.[1];
  return version && parseVersion(version) ? version : undefined;
}

/** The name under the `versioned` policy. An external chart without an exact version has none. */
export function versionedName(name: string, location: Location, chartVersion?: string): string | undefined {
  const suffix = (chartVersion ?? exactVersionOf(location))
    ?.toLowerCase()
    .split(/[^a-z0-9]+/)
    .filter(Boolean)
    .join('-');
  return suffix && `${name}-${suffix}`;
}

export function declare(
  spec: Spec,
  chart: SourceChart | undefined,
  options: Pick<Options, 'inUse' | 'skipRules'>,
): DeclaredAppChart {
  const { chartFolder: _folder, chartPath: _path, inUse = options.inUse, ...rest } = spec;
  const name = inUse === 'versioned' ? versionedName(spec.name, spec.spec, chart?.metadata.version) : undefined;
  // A spec copied from the cluster may still end in marks, which would never read back as its description.
  const { description } = splitMarkLine(spec.spec.description);
  return {
    ...rest,
    spec: { ...spec.spec, description },
    chart,
    version: chart?.metadata.version ?? exactVersionOf(spec.spec),
    inUse,
    skippedRules: [...spec.skippedRules, ...options.skipRules],
    ...(name && { name, versionOf: spec.name }),
  };
}

/** For an external spec that has the name of a chart folder. */
function wayToPush(external: DeclaredAppChart, folder: DeclaredAppChart): string {
  return posix.dirname(external.source) === folder.source
    ? 'remove helmChart and helmRepo from the spec'
    : `move the spec into ${folder.source} without its helmChart and helmRepo`;
}

export function checkNames(appCharts: readonly DeclaredAppChart[]): Problem[] {
  const twice = [...groupBy(appCharts, ({ name }) => name)].flatMap(([name, [first, ...others]]) =>
    others.map((other) => {
      const places = [first, other].map((each) => describePlace(each?.place ?? {})).join(' and ');
      const advice =
        first?.spec.helmChart && hasNoSpec(other) ? `, or, to push the chart, ${wayToPush(first, other)}` : '';
      return error(
        'duplicate-name',
        `the AppChart ${name} is declared by both ${places}; rename one${advice}`,
        other.place,
      );
    }),
  );
  const tooLong = appCharts
    .filter(({ name, versionOf }) => versionOf && isAppChartName(versionOf) && !isAppChartName(name))
    .map(({ place }) => error('name', 'with its version added, the name has over 253 characters; shorten it', place));
  return [...twice, ...tooLong];
}
