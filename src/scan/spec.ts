import { existsSync, realpathSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { isInside, sourcePath } from '../lib/paths.ts';
import type { YamlDocument } from '../lib/yaml/parse.ts';
import { DIRECTIVES } from '../model/annotations.ts';
import { type AppChartSpec, completeSpec } from '../model/appchart.ts';
import type { Place, Problem } from '../model/problem.ts';
import type { Repository } from '../model/repository.ts';
import { holdsChart } from './repository.ts';
import { checkLocation } from './spec-location.ts';
import { readSpecMetadata, type SpecMetadata } from './spec-metadata.ts';
import { checkSetting } from './spec-settings.ts';
import { type Report, readShape } from './spec-shape.ts';

export interface Spec extends SpecMetadata {
  spec: AppChartSpec;
  source: string;
  place: Place;
  /** Absolute. Absent for an external spec, and when it could not be found. */
  chartFolder?: string;
}

const CHART_ANNOTATION = ['metadata', 'annotations', DIRECTIVES.chart];

function findChartFolder(specPath: string, named: string | undefined, repository: Repository, report: Report) {
  const folder = resolve(dirname(specPath), named?.replaceAll('\\', '/') ?? '.');
  const real = existsSync(folder) ? realpathSync.native(folder) : folder;
  if (!isInside(repository.boundary, real)) {
    report(CHART_ANNOTATION, 'chart-folder', `${named} leaves the repository; move the chart into it`);
  } else if (holdsChart(real)) {
    return real;
  } else if (named === undefined) {
    const advice = `move it into a chart's folder, name that folder with the annotation ${DIRECTIVES.chart}, or add helmChart`;
    report(['metadata', 'name'], 'chart-folder', `this spec has no helmChart, and no Chart.yaml beside it; ${advice}`);
  } else {
    const looked = sourcePath(repository.root, real);
    report(
      CHART_ANNOTATION,
      'chart-folder',
      `there is no Chart.yaml in ${looked}; give the chart's folder, relative to this file`,
    );
  }
  return undefined;
}

/** Validates one document. A spec with faults is returned too where it has the shape, so that one run finds them all. */
export function readSpec(
  document: YamlDocument,
  path: string,
  repository: Repository,
  namespace: string,
): { spec?: Spec; problems: Problem[] } {
  const source = sourcePath(repository.root, path);
  const problems: Problem[] = [];
  const report: Report = (at, rule, message, severity) =>
    problems.push({ severity: severity ?? 'error', rule, file: source, line: document.lineOf(at), message });

  const shape = readShape(document.value, report);
  if (!shape) return { problems };
  const metadata = readSpecMetadata(shape.metadata, namespace, report);
  const spec = completeSpec(shape.spec);
  for (const [name, setting] of Object.entries(spec.settings)) checkSetting(name, setting, report);

  let chartFolder: string | undefined;
  if (spec.helmChart) {
    checkLocation(spec, report);
    if (metadata.chartPath !== undefined) {
      report(CHART_ANNOTATION, 'chart-folder', `this spec has both helmChart and ${DIRECTIVES.chart}; remove one`);
    }
  } else if (spec.helmRepo) {
    report(
      ['spec', 'helmRepo'],
      'location',
      'helmRepo needs a helmChart; add one, or remove helmRepo to push a chart folder',
    );
  } else {
    chartFolder = findChartFolder(path, metadata.chartPath, repository, report);
  }
  const place = { file: source, line: document.lineOf(['metadata', 'name']) };
  return { spec: { ...metadata, spec, source, place, chartFolder }, problems };
}
