// Validates a spec that has the right shape: its location, settings and values, alone and with its overlay.

import { isInside, sourcePath } from '../lib/paths.ts';
import { parseRange } from '../lib/version-range.ts';
import type { YamlPath } from '../lib/yaml.ts';
import { DIRECTIVES } from '../model/annotations.ts';
import { type AppChartSpec, completeSpec, type Location } from '../model/appchart.ts';
import { splitChartReference } from '../model/location.ts';
import { type Place, type Problem, withWayOut } from '../model/problem.ts';
import { own } from '../model/records.ts';
import type { Repository } from '../model/repository.ts';
import {
  parseNumber,
  pickSettingNotes,
  readSetting,
  SETTING_TYPES,
  type Setting,
  type SettingNote,
} from '../model/setting.ts';
import { suggest } from '../model/wording.ts';
import { holdsChart } from '../repository/files.ts';
import { sets, withOverlay } from './overlay.ts';
import { readSpecMetadata, type SpecMetadata } from './spec-metadata.ts';
import { type Report, readShape } from './spec-schema.ts';
import { CHART_ANNOTATION, claimedFolder, NAME, type WrittenSpec } from './written-spec.ts';

const OCI_PATH = /^(\/[a-z0-9]+(?:(?:\.|__?|-+)[a-z0-9]+)*)+$/;

function urlOf(text: string): URL | undefined {
  return /^(https?|oci):\/\/[^\s/]\S*$/.test(text) && URL.canParse(text) ? new URL(text) : undefined;
}

function tarballFault(helmChart: string): string | undefined {
  if (helmChart.startsWith('oci://')) return 'put oci://HOST/PATH in helmRepo, and NAME:VERSION in helmChart';
  return urlOf(helmChart) ? undefined : 'without helmRepo it must be the http(s) URL of a chart archive';
}

function referenceFault({ helmChart, helmRepo }: Location): string | undefined {
  const { chart, version } = splitChartReference(helmChart);
  if (helmChart.includes('://'))
    return withWayOut('beside helmRepo it must be NAME or NAME:VERSION', 'for a URL, remove helmRepo');
  if (!/^[^\s/]+$/.test(chart) || helmChart.endsWith(':')) return 'beside helmRepo it must be NAME or NAME:VERSION';
  if (helmRepo.startsWith('oci://') && !OCI_PATH.test(`/${chart}`)) {
    return 'a name in a registry has lower-case letters and digits, with ".", "_" or "-" between';
  }
  return version && !parseRange(version)
    ? withWayOut(`"${version}" is not a version or a range`, 'write one such as 1.2.0')
    : undefined;
}

function repositoryFault(helmRepo: string): string | undefined {
  const url = urlOf(helmRepo);
  if (!url) return 'it must start with https://, http:// or oci://';
  if (url.pathname.endsWith('/index.yaml')) return 'leave /index.yaml out';
  if (url.protocol !== 'oci:') return undefined;
  if (helmRepo.endsWith('/')) return withWayOut('Helm fails on its last "/"', 'remove it');
  if (url.username) return withWayOut('Epinio pulls from other registries anonymously', 'remove the credentials');
  return (url.pathname && !OCI_PATH.test(url.pathname)) || url.search || url.hash
    ? 'a path in a registry has lower-case letters and digits, with ".", "_" or "-" between'
    : undefined;
}

/** Validates the location of an external spec. Messages do not repeat a URL, which may hold credentials. */
function checkLocation(location: Location, report: Report): void {
  const faults = {
    helmChart: location.helmRepo ? referenceFault(location) : tarballFault(location.helmChart),
    helmRepo: location.helmRepo ? repositoryFault(location.helmRepo) : undefined,
  };
  for (const field of ['helmChart', 'helmRepo'] as const) {
    if (faults[field]) report(['spec', field], 'location', `Epinio cannot use this ${field}: ${faults[field]}`);
    else if (urlOf(location[field])?.username) {
      report(
        ['spec', field],
        'location-credentials',
        withWayOut(`every Epinio user can read the credentials in this ${field}`, 'push the chart instead'),
        'warning',
      );
    }
  }
}

const USUAL_SLIPS: Record<string, string> = {
  boolean: 'bool',
  int: 'integer',
  float: 'number',
  str: 'string',
  text: 'string',
};

/** Reports what Epinio could not use. The CRD accepts all of it, and an app's deploy would fail later. */
function checkSetting(name: string, setting: Setting, report: Report): void {
  const at = (field: string) => ['spec', 'settings', name, field];
  const { type } = setting;
  if (!SETTING_TYPES.some((known) => known === type)) {
    const advice = suggest(own(USUAL_SLIPS, type.toLowerCase()) ?? type, SETTING_TYPES);
    report(
      at('type'),
      'setting-type',
      withWayOut(`setting ${name} has the type "${type}", which Epinio does not know`, advice),
    );
    return;
  }
  const isNumeric = type === 'integer' || type === 'number';
  const [minimum, maximum] = (['minimum', 'maximum'] as const).map((bound) => {
    const text = setting[bound];
    if (!text) return undefined;
    const value = parseNumber(text);
    if (!isNumeric) {
      report(
        at(bound),
        'setting-ignored',
        withWayOut(`Epinio ignores the ${bound} of setting ${name}, a ${type}`, 'remove it'),
        'warning',
      );
    } else if (value === undefined || Number.isNaN(value)) {
      report(
        at(bound),
        'setting-bound',
        withWayOut(`the ${bound} of setting ${name} is "${text}"`, 'write a number, such as 10 or 0.5'),
      );
    }
    return isNumeric ? value : undefined;
  });
  if (minimum !== undefined && maximum !== undefined && (type === 'integer' ? Math.ceil(minimum) : minimum) > maximum) {
    report(
      at('minimum'),
      'setting-bound',
      withWayOut(`no ${type} lies between the minimum and maximum of setting ${name}`, 'widen them'),
    );
  }
  if (setting.enum?.length && type !== 'string') {
    report(
      at('enum'),
      'setting-ignored',
      `Epinio enforces enum for strings only, so setting ${name} takes any ${type}`,
      'warning',
    );
  }
}

function checkExample(settings: Record<string, Setting>, name: string, { example }: SettingNote, report: Report): void {
  const result = example ? readSetting(settings, name, example) : undefined;
  if (!result || !('refused' in result)) return;
  const message = withWayOut(
    `Epinio would refuse the example of setting ${name}, which ${result.refused}`,
    'correct it',
  );
  report(['spec', 'settings', name, 'example'], 'setting-example', message, 'warning');
}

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
    report(CHART_ANNOTATION, 'chart-folder', withWayOut(`${named} leaves the repository`, 'move the chart into it'));
  } else if (holdsChart(real, repository.files)) {
    return real;
  } else if (named === undefined) {
    const advice = `move it into a chart's folder, name that folder with the annotation ${DIRECTIVES.chart}, or add helmChart`;
    report(NAME, 'chart-folder', withWayOut('this spec has no helmChart, and no Chart.yaml beside it', advice));
  } else {
    const looked = sourcePath(repository.root, real);
    report(
      CHART_ANNOTATION,
      'chart-folder',
      withWayOut(`there is no Chart.yaml in ${looked}`, "give the chart's folder, relative to this file"),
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
    report(['spec', 'values', key], 'value-placeholder', withWayOut(fact, advice), 'warning');
  }
}

interface SpecFault extends Pick<Problem, 'severity' | 'rule' | 'message'> {
  at: YamlPath;
}

/** A spec with faults is returned too where it has the shape, so that one run finds them all. */
function validate(
  written: WrittenSpec,
  repository: Repository,
  namespace: string,
): { spec?: Spec; faults: SpecFault[] } {
  const faults: SpecFault[] = [];
  const report: Report = (at, rule, message, severity) =>
    faults.push({ severity: severity ?? 'error', rule, at, message });

  const shape = readShape(written.value, report);
  if (!shape) return { faults };
  const metadata = readSpecMetadata(shape.metadata, namespace, report);
  const spec = completeSpec(shape.spec);
  for (const [name, setting] of Object.entries(spec.settings)) checkSetting(name, setting, report);
  const settingNotes = pickSettingNotes(shape.spec?.settings);
  for (const [name, note] of Object.entries(settingNotes ?? {})) checkExample(spec.settings, name, note, report);
  checkValues(spec.values, report);

  let chartFolder: string | undefined;
  if (spec.helmChart) {
    checkLocation(spec, report);
    if (metadata.chartPath !== undefined) {
      report(
        CHART_ANNOTATION,
        'chart-folder',
        withWayOut(`this spec has both helmChart and ${DIRECTIVES.chart}`, 'remove one'),
      );
    }
  } else if (spec.helmRepo) {
    report(
      ['spec', 'helmRepo'],
      'location',
      withWayOut('helmRepo needs a helmChart', 'add one, or remove helmRepo to push a chart folder'),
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
  const isNew = ({ message }: SpecFault) => alone.spec && !alone.faults.some((fault) => fault.message === message);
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
