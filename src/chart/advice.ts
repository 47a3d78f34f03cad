// What is worth saying once a chart's dependencies are resolved.
import type { Chart } from '../model/chart.ts';
import { error, type Problem, warning } from '../model/problem.ts';
import { accepts } from './choose.ts';
import { splitFiles } from './content.ts';
import { metadataOf } from './metadata.ts';
import type { Source } from './sources.ts';
import type { VendoredChart } from './vendored.ts';

function declarationAdvice({ folder }: Source, subcharts: readonly Chart[]): Problem[] {
  const { metadata, placeOfDependency } = folder.declaration;
  return (metadata.dependencies ?? []).flatMap((dependency, index) => {
    const { name, version, alias } = dependency;
    const matching = subcharts.filter(
      (chart) => chart.metadata.name === name && accepts(dependency, chart.metadata.version),
    );
    const versions = [...new Set(matching.map((chart) => chart.metadata.version))].sort();
    if (versions.length > 1) {
      const message = `dependency ${alias ?? name}: ${versions.join(' and ')} are both packaged and both satisfy it, so Helm would pick at random; narrow its version`;
      return [error('dependency', message, placeOfDependency(index))];
    }
    if (version !== undefined || alias === undefined) return [];
    const message = `dependency ${name}: Helm ignores the alias ${alias} while there is no version; add one`;
    return [warning('dependency-alias', message, placeOfDependency(index))];
  });
}

function incompleteAdvice({ chart, file }: VendoredChart): Problem[] {
  const { dependencies = [] } = chart.metadata;
  if (dependencies.length === 0) return [];
  const present = [...splitFiles(chart.files).folders.values()].map((files) => metadataOf(files).name);
  const missing = new Set(dependencies.map(({ name }) => name).filter((name) => !present.includes(name)));
  if (missing.size === 0) return [];
  const message = `this subchart is packaged as it is, without its own dependency ${[...missing].join(', ')}; put that in its charts/, or depend on its source by file://`;
  return [warning('subchart-incomplete', message, { file })];
}

export function dependencyAdvice(source: Source, subcharts: readonly Chart[]): Problem[] {
  const { folders, archives, unusable } = source.vendored;
  const declared = new Set(source.folder.declaration.metadata.dependencies?.map(({ name }) => name));
  const isUsed = ({ chart }: VendoredChart) => subcharts.includes(chart);
  const leftOut = (file: string, why: string) => warning('subchart-left-out', `this is not packaged, ${why}`, { file });
  return [
    ...declarationAdvice(source, subcharts),
    ...[...folders, ...archives].filter(isUsed).flatMap(incompleteAdvice),
    ...folders
      .filter((one) => !isUsed(one))
      .map(({ file, chart }) =>
        leftOut(file, `as the dependency ${chart.metadata.name} comes from elsewhere; delete it`),
      ),
    ...archives
      .filter(({ chart }) => !declared.has(chart.metadata.name))
      .map((one) => {
        const why = `no dependency is named ${one.chart.metadata.name}; declare it in Chart.yaml, or delete it`;
        const packaged = warning('subchart-undeclared', `this is packaged, though ${why}`, { file: one.file });
        return isUsed(one) ? packaged : leftOut(one.file, `as ${why}`);
      }),
    ...unusable.map(({ file, reason }) =>
      declared.size === 0
        ? error('subchart', `this subchart cannot be used: ${reason}`, { file })
        : leftOut(file, `as it cannot be used: ${reason}`),
    ),
  ];
}
