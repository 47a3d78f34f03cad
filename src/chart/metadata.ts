// Reads and validates Chart.yaml, and changes single fields of it.

import { memoized } from '../lib/memo.ts';
import { parseVersion } from '../lib/version-range.ts';
import type { YamlPath } from '../lib/yaml.ts';
import type { Chart, ChartDependency, ChartMetadata } from '../model/chart.ts';
import {
  error,
  hasErrors,
  type Place,
  type Problem,
  ProblemError,
  UserError,
  warning,
  withWayOut,
} from '../model/problem.ts';
import {
  anything,
  describePath,
  exactText,
  type Fields,
  flag,
  listOf,
  MAX_FINDINGS,
  readFields,
  record,
  text,
  textMap,
} from './fields.ts';
import { MAX_DEPENDENCIES } from './limits.ts';

const MAX_NAME_LENGTH = 250;

/** In the order that Chart.lock's digest has them. */
export const DEPENDENCIES = listOf(
  record({
    name: text,
    version: text,
    repository: text,
    condition: text,
    tags: listOf(text),
    enabled: flag,
    'import-values': listOf(anything),
    alias: exactText,
  }),
);

const CHART_YAML = record({
  apiVersion: exactText,
  name: text,
  version: exactText,
  appVersion: text,
  kubeVersion: text,
  type: exactText,
  description: text,
  home: text,
  icon: text,
  sources: listOf(text),
  keywords: listOf(text),
  maintainers: listOf(record({ name: text, email: text, url: text })),
  condition: text,
  tags: text,
  deprecated: flag,
  annotations: textMap,
  dependencies: DEPENDENCIES,
});

const REQUIREMENTS_YAML = record({ dependencies: DEPENDENCIES });

export interface Declaration {
  metadata: ChartMetadata;
  /** Errors and warnings about things that Helm itself accepts. */
  advice: Problem[];
  placeOfDependency(index: number): Place;
}

function nameFault(name: string | undefined): string | undefined {
  if (!name) return withWayOut('name is missing', 'add a line such as "name: web"');
  if (name.length > MAX_NAME_LENGTH)
    return withWayOut(`name is longer than ${MAX_NAME_LENGTH} characters`, 'shorten it');
  if (/[/\\]|^\.\.?$/.test(name)) return withWayOut(`name "${name}" is a path`, 'write a plain name such as web');
  return undefined;
}

function versionFault(version: string | undefined): string | undefined {
  if (!version) return withWayOut('version is missing', 'add a line such as "version: 1.0.0"');
  return parseVersion(version)
    ? undefined
    : withWayOut(`version "${version}" is not SemVer`, 'write something like 1.0.0');
}

function typeFault(type: string | undefined): string | undefined {
  if (!type || type === 'application' || type === 'library') return undefined;
  return withWayOut(`type "${type}" is not known to Helm`, 'write application or library');
}

function report(fields: Fields<unknown>, path: YamlPath, fault: string | undefined): void {
  if (fault && !fields.isFaulty(path)) fields.problems.push(error('chart-yaml', fault, fields.placeOf(path)));
}

function checkDependencies(fields: Fields<{ dependencies?: Partial<ChartDependency>[] }>): ChartDependency[] {
  const seen = new Set<string>();
  const declared = fields.value?.dependencies ?? [];
  if (declared.length > MAX_DEPENDENCIES) {
    report(
      fields,
      ['dependencies'],
      withWayOut(`there are more than ${MAX_DEPENDENCIES} dependencies`, 'declare fewer'),
    );
    return [];
  }
  return declared.map((dependency, index) => {
    const { name = '', alias } = dependency;
    const fail = (key: string, fault: string) => report(fields, ['dependencies', index, key], fault);
    if (!name) fail('name', withWayOut('this dependency has no name', 'add the name of its chart'));
    else if (seen.has(alias ?? name))
      fail('name', withWayOut(`two dependencies are called "${alias ?? name}"`, 'give each its own alias'));
    if (alias && !/^[\w-]+$/.test(alias)) fail('alias', `alias "${alias}" may only hold letters, digits, - and _`);
    seen.add(alias ?? name);
    return { ...dependency, name };
  });
}

function quotingAdvice({ altered, placeOf }: Fields<unknown>): Problem[] {
  return altered.slice(0, MAX_FINDINGS).map(({ path, scalar }) => {
    const key = String(path.at(-1));
    const quoted = typeof path.at(-1) === 'number' ? `"${scalar.written}"` : `${key}: "${scalar.written}"`;
    const message = withWayOut(
      `Helm reads the unquoted ${describePath(path)} ${scalar.written} as ${scalar}`,
      `write ${quoted}`,
    );
    const decides = /^(name|version)$/i.test(key) && !/^(annotations|maintainers)$/i.test(String(path[0]));
    return (decides ? error : warning)('chart-yaml-quoting', message, placeOf(path));
  });
}

/** Reads Chart.yaml, and the requirements.yaml whose list replaces its own. Throws for what Helm refuses. */
export function readDeclaration(bytes: Buffer, file: string, requirements?: Buffer): Declaration {
  const chart = readFields(bytes, file, CHART_YAML);
  const { apiVersion = 'v1', name, version, type } = chart.value ?? {};
  report(chart, ['name'], nameFault(name));
  report(chart, ['version'], versionFault(version));
  report(chart, ['type'], typeFault(type));

  const separate =
    requirements && readFields(requirements, file.replace(/[^/]*$/, 'requirements.yaml'), REQUIREMENTS_YAML);
  const declaring = separate?.value?.dependencies ? separate : chart;
  const dependencies = checkDependencies(declaring);
  const read = separate ? [chart, separate] : [chart];

  const advice = read.flatMap(quotingAdvice);
  if (apiVersion !== 'v1' && apiVersion !== 'v2') {
    const message = withWayOut(`apiVersion "${apiVersion}" cannot be rendered by every Helm`, 'write v2');
    advice.push(error('chart-yaml', message, chart.placeOf(['apiVersion'])));
  }
  const problems = read.flatMap((fields) => fields.problems);
  if (!name || !version || problems.length > 0) {
    throw new ProblemError(...[...problems, ...advice].sort((a, b) => (a.line ?? 0) - (b.line ?? 0)));
  }
  const { dependencies: _, ...fields } = chart.value ?? {};
  return {
    metadata: { apiVersion, ...fields, name, version, ...(dependencies.length > 0 && { dependencies }) },
    advice,
    placeOfDependency: (index) => declaring.placeOf(['dependencies', index]),
  };
}

/** For a Chart.yaml of the repository, which is checked more strictly than Helm does. */
export function readMetadata(bytes: Buffer, file: string): ChartMetadata {
  const { metadata, advice } = readDeclaration(bytes, file);
  if (hasErrors(advice)) throw new ProblemError(...advice);
  return metadata;
}

const metadataByRequirements = memoized((_chartYaml: Buffer) => new WeakMap<Buffer, ChartMetadata>());

/** The metadata of a chart's files, as Helm would load it. `prefix` places the chart in messages. */
export function loadMetadata(files: ReadonlyMap<string, Buffer>, prefix = ''): ChartMetadata {
  const bytes = files.get('Chart.yaml');
  if (!bytes) throw new ProblemError(error('chart-yaml', 'the file is missing', { file: `${prefix}Chart.yaml` }));
  const requirements = files.get('requirements.yaml');
  const known = metadataByRequirements(bytes);
  const metadata =
    known.get(requirements ?? bytes) ?? readDeclaration(bytes, `${prefix}Chart.yaml`, requirements).metadata;
  known.set(requirements ?? bytes, metadata);
  return metadata;
}

/** A chart of apiVersion v1 has its dependencies in the second. */
export const DECLARING_FILES = ['Chart.yaml', 'requirements.yaml'];

/** Undefined for files that Helm could not load. */
export function metadataIfValid(files: Chart['files']): ChartMetadata | undefined {
  try {
    return loadMetadata(files);
  } catch (thrown) {
    if (thrown instanceof UserError) return undefined;
    throw thrown;
  }
}

/**
 * The file in which the field that `read` picks has become `to`. It tries each place where the old text stands, and asks
 * the parser which was the field, so comments, quotes, anchors and line ends all stay. Undefined when the text is not
 * written as it reads, as with an escape in it.
 */
export function withField(
  files: Chart['files'],
  read: (metadata: ChartMetadata) => string | undefined,
  to: string,
): { file: string; bytes: Buffer } | undefined {
  const from = Buffer.from(read(loadMetadata(files)) ?? '');
  if (from.length === 0) return undefined;
  for (const file of DECLARING_FILES) {
    const old = files.get(file) ?? Buffer.alloc(0);
    for (let start = old.indexOf(from); start >= 0; start = old.indexOf(from, start + 1)) {
      // Without quotes, a name such as 1.10 or yes would read as something else.
      for (const text of [to, JSON.stringify(to)]) {
        const bytes = Buffer.concat([old.subarray(0, start), Buffer.from(text), old.subarray(start + from.length)]);
        const metadata = metadataIfValid(new Map(files).set(file, bytes));
        if (metadata && read(metadata) === to) return { file, bytes };
      }
    }
  }
  return undefined;
}
