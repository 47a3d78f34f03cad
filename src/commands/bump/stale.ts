// Finds the charts whose content changed under one version.
import { join } from 'node:path';
import pLimit from 'p-limit';
import { textAt } from '../../lib/data.ts';
import { isInside, sourcePath } from '../../lib/paths.ts';
import type { SourceChart } from '../../model/chart.ts';
import { type Problem, warning } from '../../model/problem.ts';
import { groupBy } from '../../model/records.ts';
import { holdsChart } from '../../repository/files.ts';
import { CHARTS_AT_ONCE } from '../../scan/read-candidate.ts';
import type { Survey } from '../../scan/survey.ts';
import { CHART_ANNOTATION, claimedFolder } from '../../scan/written-spec.ts';
import { metadataIn } from './edits.ts';

/** An AppChart's name, and the folder of its chart from the repository's root. */
interface Use {
  name: string;
  directory: string;
}

function usesIn({ repository, candidates, overlays, paths, reader }: Survey): Use[] {
  const { root, boundary } = repository;
  const redirected = overlays.filter(({ value }) => textAt(value, ...CHART_ANNOTATION));
  const claims = [...candidates, ...redirected.map((written) => ({ ...written, written }))]
    .filter(({ written, source }) => isInside(repository.scope, source) && !textAt(written?.value, 'spec', 'helmChart'))
    .map(({ name, source, written }) => ({
      name,
      folder: written ? claimedFolder(written, repository) : join(root, source),
    }));
  // A chart in the scanned folder may have its spec outside it.
  return [...claims, ...paths.map((folder) => ({ name: '', folder }))]
    .filter(
      ({ folder }) => isInside(boundary, folder) && holdsChart(folder, repository.files) && !reader.isLibrary(folder),
    )
    .map(({ name, folder }) => ({ name, directory: sourcePath(root, folder) }));
}

/**
 * A chart is compared with what its folder held at the base, and with the chart that each of its AppCharts had, so a
 * move hides no change. A library is never published by itself, so only its users need a version.
 */
export async function findStale(now: Survey, base: Survey): Promise<{ stale: SourceChart[]; problems: Problem[] }> {
  const former = usesIn(base);
  const stale: SourceChart[] = [];
  const problems = now.problems.filter(({ severity }) => severity === 'error');

  async function compare([directory, uses]: [string, Use[]]): Promise<void> {
    const { chart, problems: found } = await now.reader.read(join(now.repository.root, directory));
    if (!chart) return void problems.push(...found);
    const folders = former
      .filter((old) => old.directory === directory || (old.name && uses.some(({ name }) => name === old.name)))
      .map((old) => join(base.repository.root, old.directory));
    for (const folder of new Set(folders)) {
      if (metadataIn(folder, base.repository.files)?.version !== chart.metadata.version) continue;
      const old = await base.reader.read(folder);
      if (old.chart?.digest === chart.digest) continue;
      if (!old.chart) {
        const message = `it counts as changed, since it does not load at the base: ${old.problems[0]?.message}`;
        problems.push(warning('base', message, { file: directory }));
      }
      return void stale.push(chart);
    }
  }

  await pLimit(CHARTS_AT_ONCE).map([...groupBy(usesIn(now), ({ directory }) => directory)], compare);
  return { stale, problems };
}
