// Validates a spec that has the right shape: its metadata, location, settings and values, alone and with its overlay.
import { isInside, sourcePath } from '../lib/paths.ts';
import { parseRange, parseVersion } from '../lib/version-range.ts';
import type { YamlPath } from '../lib/yaml.ts';
import {
  DIRECTIVES,
  HELM_RELEASE_ANNOTATION,
  isMarkAnnotation,
  isTrue,
  LAST_APPLIED_ANNOTATION,
  MANAGED_BY_LABEL,
  MARK_ANNOTATIONS,
  splitList,
} from '../model/annotations.ts';
import {
  type AppChartSpec,
  completeSpec,
  IN_USE_POLICIES,
  type InUsePolicy,
  isAppChartName,
  type Location,
  NAME_RULE,
} from '../model/appchart.ts';
import { splitChartReference } from '../model/location.ts';
import { type Place, type Problem, withWayOut } from '../model/problem.ts';
import { own, pick } from '../model/records.ts';
import type { Repository } from '../model/repository.ts';
import { RULE_IDS } from '../model/rule-ids.ts';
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
import { type ReportFault, readShape, type SpecDocument } from './spec-schema.ts';
import { CHART_ANNOTATION, claimedFolder, NAME, setsField, type WrittenSpec, withOverlay } from './written-spec.ts';

const LABEL_TEXT = /^[a-z0-9]([\w.-]{0,61}[a-z0-9])?$/i;

interface SpecMetadata {
  name: string;
  labels: Record<string, string>;
  annotations: Record<string, string>;
  chartPath?: string;
  inUse?: InUsePolicy;
  keep: boolean;
  breakingVersion?: string;
  skippedRules: string[];
  ignoredValues?: string[];
  publicValues?: string[];
}

function isKey(key: string): boolean {
  const [name = '', prefix, ...more] = key.split('/').reverse();
  return LABEL_TEXT.test(name) && more.length === 0 && (prefix === undefined || isAppChartName(prefix));
}

function checkKeys(labels: Record<string, string>, annotations: Record<string, string>, report: ReportFault): void {
  const shape = 'at most 63 letters, digits, ".", "_" and "-", starting and ending with a letter or digit';
  const directives = Object.values<string>(DIRECTIVES);
  for (const [field, entries] of Object.entries({ labels, annotations })) {
    for (const [key, value] of Object.entries(entries)) {
      const refuse = (message: string) => report(['metadata', field, key], 'metadata', message);
      if (key === HELM_RELEASE_ANNOTATION || (key === MANAGED_BY_LABEL && value === 'Helm')) {
        refuse(withWayOut(`${key} would mark the AppChart as a Helm release's`, 'remove it'));
      } else if (/^chartsync[/.]/i.test(key) && field === 'labels' && directives.includes(key)) {
        refuse(withWayOut(`${key} is an annotation`, 'move it under metadata.annotations'));
      } else if (/^chartsync[/.]/i.test(key) && field === 'annotations' && !directives.includes(key)) {
        refuse(withWayOut(`chartsync knows no annotation ${key}`, suggest(key, directives)));
      } else if (!isKey(key)) {
        refuse(withWayOut(`Kubernetes refuses the key "${key}"`, `after an optional DOMAIN/ it takes ${shape}`));
      } else if (field === 'labels' && value && !LABEL_TEXT.test(value)) {
        refuse(withWayOut(`Kubernetes refuses the value of the label ${key}`, `it takes ${shape}`));
      }
    }
  }
}

function readSpecMetadata(metadata: SpecDocument['metadata'], namespace: string, report: ReportFault): SpecMetadata {
  const { name, labels = {} } = metadata;
  if (!isAppChartName(name))
    report(['metadata', 'name'], 'name', withWayOut(`"${name}" cannot name an AppChart`, NAME_RULE));
  if (metadata.namespace && metadata.namespace !== namespace) {
    const advice = `remove this line, or pass --namespace ${metadata.namespace}`;
    report(
      ['metadata', 'namespace'],
      'namespace',
      withWayOut(`Epinio's namespace is ${namespace}, not ${metadata.namespace}`, advice),
    );
  }
  // A spec copied from the cluster still has the marks. In any other, chartsync/environment is a typo for the plural.
  const { annotations = {} } = metadata;
  const isTypo = (key: string) => key === MARK_ANNOTATIONS.environment && !annotations[MARK_ANNOTATIONS.format];
  const written = pick<string>(
    annotations,
    (key) => (!isMarkAnnotation(key) || isTypo(key)) && key !== LAST_APPLIED_ANNOTATION,
  );
  checkKeys(labels, written, report);

  const checkChoice = (key: string, word: string | undefined, choices: readonly string[]) => {
    if (word === undefined || choices.includes(word)) return;
    report(
      ['metadata', 'annotations', key],
      'metadata',
      withWayOut(`${key} cannot be "${word}"`, suggest(word, choices)),
    );
  };
  const readList = (key: string) => (written[key] ? splitList(written[key]) : undefined);
  const skippedRules = readList(DIRECTIVES.skipRules) ?? [];
  for (const rule of skippedRules) checkChoice(DIRECTIVES.skipRules, rule, RULE_IDS);
  checkChoice(DIRECTIVES.inUse, written[DIRECTIVES.inUse], IN_USE_POLICIES);
  checkChoice(DIRECTIVES.keep, written[DIRECTIVES.keep]?.toLowerCase(), ['true', 'false', 'yes', 'no']);
  const breakingVersion = written[DIRECTIVES.allowBreaking];
  if (breakingVersion !== undefined && !parseVersion(breakingVersion)) {
    const message = withWayOut(
      `${DIRECTIVES.allowBreaking} takes the one chart version that may break apps`,
      'write one such as 2.0.0',
    );
    report(['metadata', 'annotations', DIRECTIVES.allowBreaking], 'metadata', message);
  }
  return {
    name,
    labels,
    // `keep` has to outlive the spec, so it goes to the AppChart.
    annotations: pick(written, (key) => key === DIRECTIVES.keep || !key.startsWith('chartsync/')),
    chartPath: written[DIRECTIVES.chart],
    inUse: IN_USE_POLICIES.find((policy) => policy === written[DIRECTIVES.inUse]),
    keep: isTrue(written[DIRECTIVES.keep]),
    breakingVersion,
    skippedRules,
    ignoredValues: readList(DIRECTIVES.ignoreValues),
    publicValues: readList(DIRECTIVES.publicValues),
  };
}

const OCI_PATH = /^(\/[a-z0-9]+(?:(?:\.|__?|-+)[a-z0-9]+)*)+$/;

function parseUrl(text: string): URL | undefined {
  return /^(https?|oci):\/\/[^\s/]\S*$/.test(text) && URL.canParse(text) ? new URL(text) : undefined;
}

function tarballFault(helmChart: string): string | undefined {
  if (helmChart.startsWith('oci://')) return 'put oci://HOST/PATH in helmRepo, and NAME:VERSION in helmChart';
  return parseUrl(helmChart) ? undefined : 'without helmRepo it must be the http(s) URL of a chart archive';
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
  const url = parseUrl(helmRepo);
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
function checkLocation(location: Location, report: ReportFault): void {
  const faults = {
    helmChart: location.helmRepo ? referenceFault(location) : tarballFault(location.helmChart),
    helmRepo: location.helmRepo ? repositoryFault(location.helmRepo) : undefined,
  };
  for (const field of ['helmChart', 'helmRepo'] as const) {
    if (faults[field]) report(['spec', field], 'location', `Epinio cannot use this ${field}: ${faults[field]}`);
    else if (parseUrl(location[field])?.username) {
      report(
        ['spec', field],
        'location-credentials',
        withWayOut(`every Epinio user can read the credentials in this ${field}`, 'push the chart instead'),
        'warning',
      );
    }
  }
}

const COMMON_TYPOS: Record<string, string> = {
  boolean: 'bool',
  int: 'integer',
  float: 'number',
  str: 'string',
  text: 'string',
};

/** Reports what Epinio could not use. The CRD accepts all of it, and an app's deploy would fail later. */
function checkSetting(name: string, setting: Setting, report: ReportFault): void {
  const at = (field: string) => ['spec', 'settings', name, field];
  const { type } = setting;
  if (!SETTING_TYPES.some((known) => known === type)) {
    const advice = suggest(own(COMMON_TYPOS, type.toLowerCase()) ?? type, SETTING_TYPES);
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

function checkExample(
  settings: Record<string, Setting>,
  name: string,
  { example }: SettingNote,
  report: ReportFault,
): void {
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

function findChartFolder(written: WrittenSpec, named: string | undefined, repository: Repository, report: ReportFault) {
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

function checkValues(values: Record<string, string>, report: ReportFault): void {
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
  const report: ReportFault = (at, rule, message, severity) =>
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

interface ReadSpec {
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
    const cause = overlay && (setsField(overlay, at) || isNew(fault)) ? overlay : base;
    return { cause, problem: { ...problem, ...cause.placeOf(at) } };
  });
  return {
    spec,
    problems: placed.map(({ problem }) => problem),
    overlayProblems: placed.filter(({ cause }) => cause === overlay).map(({ problem }) => problem),
  };
}
