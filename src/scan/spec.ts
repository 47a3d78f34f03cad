import { isInside, sourcePath } from '../lib/paths.ts';
import type { YamlPath } from '../lib/yaml/lines.ts';
import { DIRECTIVES } from '../model/annotations.ts';
import { type AppChartSpec, completeSpec } from '../model/appchart.ts';
import type { Place, Problem } from '../model/problem.ts';
import type { Repository } from '../model/repository.ts';
import { notesOf, type SettingNote } from '../model/setting.ts';
import { holdsChart } from '../repository/files.ts';
import { sets, withOverlay } from './overlay.ts';
import { checkLocation } from './spec-location.ts';
import { readSpecMetadata, type SpecMetadata } from './spec-metadata.ts';
import { checkExample, checkSetting } from './spec-settings.ts';
import { type Report, readShape } from './spec-shape.ts';
import { CHART_ANNOTATION, claimedFolder, NAME, type WrittenSpec } from './written-spec.ts';

export interface Spec extends SpecMetadata {
  spec: AppChartSpec;
  settingNotes?: Record<string, SettingNote>;
  source: string;
  place: Place;
  /** Absolute. Absent for an external spec, and when it could not be found. */
  chartFolder?: string;
}

function findChartFolder(written: WrittenSpec, named: string | undefined, repository: Repository, report: Report) {
  const real = claimedFolder(written, repository);
  if (!isInside(repository.boundary, real)) {
    report(CHART_ANNOTATION, 'chart-folder', `${named} leaves the repository; move the chart into it`);
  } else if (holdsChart(real, repository.files)) {
    return real;
  } else if (named === undefined) {
    const advice = `move it into a chart's folder, name that folder with the annotation ${DIRECTIVES.chart}, or add helmChart`;
    report(NAME, 'chart-folder', `this spec has no helmChart, and no Chart.yaml beside it; ${advice}`);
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

/** `${NAME}`, `${NAME:-default}`, and GitHub's `${{ secrets.NAME }}`. */
const PLACEHOLDER = /\$\{([A-Za-z_]\w*(:?[-=?][^}$]*)?\}|\{\s*(secrets|vars|env)\.)/;

function checkValues(values: Record<string, string>, report: Report): void {
  for (const [key, value] of Object.entries(values)) {
    if (!PLACEHOLDER.test(value)) continue;
    const fact = `the value ${key} seems to name a variable, but nothing expands it, so the chart gets it as typed`;
    const advice = 'write the value out, use an overlay, or have the chart refer to a Secret';
    report(['spec', 'values', key], 'value-placeholder', `${fact}; ${advice}`, 'warning');
  }
}

interface Fault extends Pick<Problem, 'severity' | 'rule' | 'message'> {
  at: YamlPath;
}

/** A spec with faults is returned too where it has the shape, so that one run finds them all. */
function validate(written: WrittenSpec, repository: Repository, namespace: string): { spec?: Spec; faults: Fault[] } {
  const faults: Fault[] = [];
  const report: Report = (at, rule, message, severity) =>
    faults.push({ severity: severity ?? 'error', rule, at, message });

  const shape = readShape(written.value, report);
  if (!shape) return { faults };
  const metadata = readSpecMetadata(shape.metadata, namespace, report);
  const spec = completeSpec(shape.spec);
  for (const [name, setting] of Object.entries(spec.settings)) checkSetting(name, setting, report);
  const settingNotes = notesOf(shape.spec?.settings);
  for (const [name, note] of Object.entries(settingNotes ?? {})) checkExample(spec.settings, name, note, report);
  checkValues(spec.values, report);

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
    chartFolder = findChartFolder(written, metadata.chartPath, repository, report);
  }
  const origin = { source: written.source, place: written.placeOf(NAME) };
  return { spec: { ...metadata, spec, ...(settingNotes && { settingNotes }), ...origin, chartFolder }, faults };
}

export interface ReadSpec {
  spec?: Spec;
  problems: Problem[];
  /** Those of the problems that the overlay brought. */
  overlayProblems: Problem[];
}

/** Merges the overlay over the spec, and validates the result. Each problem points at the document that caused it. */
export function readSpec(
  base: WrittenSpec,
  repository: Repository,
  namespace: string,
  overlay?: WrittenSpec,
): ReadSpec {
  const alone = validate(base, repository, namespace);
  const merged = overlay ? withOverlay(base, overlay) : base;
  const { spec, faults } = overlay ? validate(merged, repository, namespace) : alone;
  // An overlay can also break a field that it does not set, as a low maximum does a minimum.
  const isNew = ({ message }: Fault) => alone.spec && !alone.faults.some((fault) => fault.message === message);
  const placed = faults.map((fault) => {
    const { at, ...problem } = fault;
    const cause = overlay && (sets(overlay, at) || isNew(fault)) ? overlay : base;
    return { cause, problem: { ...problem, ...cause.placeOf(at) } };
  });
  return {
    spec,
    problems: placed.map(({ problem }) => problem),
    overlayProblems: placed.filter(({ cause }) => cause === overlay).map(({ problem }) => problem),
  };
}
