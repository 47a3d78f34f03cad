// Many releases of one chart in one Helm process, since starting Helm costs far more than rendering.
// Every template becomes a partial, and one driver template for each release includes them all with that release's
// own .Values and .Release. Helm still loads the chart, validates the values and parses the output.
import { posix } from 'node:path';
import { splitFiles } from '../../helm/content.ts';
import { metadataOf } from '../../helm/metadata.ts';
import type { Chart } from '../../model/chart.ts';
import { ProblemError } from '../../model/problem.ts';
import { pick } from '../../model/records.ts';
import { type Data, readData } from '../data.ts';
import { asYaml } from '../helm.ts';
import { type Release, releaseName, VALUE_KEYS, valuesOf } from '../release.ts';
import { withFiles } from '../templates.ts';
import { RELEASES, schemaForBatch } from './batch-schema.ts';
import type { Document } from './manifest.ts';

const ORIGIN = '# chartsync-origin: ';
const DRIVER = /templates\/chartsync-release-(\d+)\.yaml/;

export interface Batch {
  chart: Chart;
  values: Data;
}

/** The name that hides a template from Helm. All get one, which keeps the order in which definitions override. */
function partialOf(path: string): string {
  return `${posix.dirname(path)}/_${posix.basename(path)}`;
}

function driver(chartName: string, templates: readonly string[]): string {
  const quoted = (path: string) => JSON.stringify(`${chartName}/${path}`);
  const depth = (path: string) => path.split('/').length;
  // Charts include a template by its path, to annotate Pods with its checksum.
  const aliases = templates.map(
    (path) => `{{ define ${quoted(path)} }}{{ template ${quoted(partialOf(path))} . }}{{ end }}`,
  );
  // In Helm's order, for templates that change .Values.
  const steps = templates
    .filter((path) => !posix.basename(path).startsWith('_'))
    .sort((a, b) => depth(b) - depth(a) || (a < b ? 1 : -1))
    .map((path) => {
      const origin = JSON.stringify(`\n${ORIGIN}${path}\n---`);
      const enter = `{{ $_ := set $top "Template" (dict "Name" ${quoted(path)} "BasePath" ${quoted('templates')}) }}`;
      const output = `include ${quoted(partialOf(path))} $top`;
      return path.endsWith('NOTES.txt')
        ? `${enter}{{ $_ := ${output} }}`
        : `${enter}{{ print "\\n" (${output} | trim) "\\n---\\n" | replace "\\n---" ${origin} }}`;
    });
  return `${aliases.join('')}{{ define "chartsync.release" }}{{ $root := index . 0 }}
{{- if hasKey $root.Values "${RELEASES}" }}
  {{- $_ := set $root "${RELEASES}" (get $root.Values "${RELEASES}") }}{{ $_ := unset $root.Values "${RELEASES}" }}
{{- end }}
{{- $own := index $root.${RELEASES} (index . 1) }}{{ $top := omit $root "${RELEASES}" }}
{{- $_ := set $top "Values" (deepCopy $root.Values) }}{{ $_ := set $top "Release" (deepCopy $root.Release) }}
{{- range list ${VALUE_KEYS.map((key) => `"${key}"`).join(' ')} }}{{ $_ := unset $top.Values . }}{{ end }}
{{- range $key, $value := $own.values }}{{ $_ := set $top.Values $key $value }}{{ end }}
{{- range $key, $value := $own.release }}{{ $_ := set $top.Release $key $value }}{{ end }}
${steps.join('')}{{ end }}`;
}

/** A subchart has a scope of its own, and a condition or an import can differ between releases. */
function hasOnlyPlainLibraries(chart: Chart): boolean {
  const { folders, archives } = splitFiles(chart.files);
  return (
    archives.size === 0 &&
    (chart.metadata.dependencies ?? []).every(
      (dependency) =>
        !dependency.condition &&
        !dependency['import-values'] &&
        !VALUE_KEYS.some((key) => key === (dependency.alias ?? dependency.name)),
    ) &&
    [...folders.values()].every((files) => {
      const metadata = metadataOf(files);
      return metadata.type === 'library' && hasOnlyPlainLibraries({ metadata, files });
    })
  );
}

function entryOf(release: Release): Data {
  return {
    values: valuesOf(release),
    release: {
      Name: releaseName(release.epinio.appName),
      Namespace: release.namespace,
      IsUpgrade: release.isUpgrade,
      IsInstall: !release.isUpgrade,
    },
  };
}

/** Each release gets the defaults of Epinio's keys as defaults of its own, so that it is Helm that merges them. */
function defaultsFor(releases: readonly Release[], defaults: Data): [path: string, text: string][] {
  const values = pick(defaults, (key) => VALUE_KEYS.some((each) => each === key));
  if (Object.keys(values).length === 0) return [];
  return [['values.yaml', asYaml({ ...defaults, [RELEASES]: { ...releases.map(() => ({ values })) } })]];
}

/** Undefined for a chart that a batch could render differently from Helm. */
export function batcherFor(chart: Chart): ((releases: readonly Release[]) => Batch) | undefined {
  let defaults: Data;
  try {
    if (!hasOnlyPlainLibraries(chart)) return undefined;
    defaults = readData(chart.files.get('values.yaml') ?? Buffer.alloc(0), 'values.yaml');
  } catch (thrown) {
    if (thrown instanceof ProblemError) return undefined;
    throw thrown;
  }
  const schema = schemaForBatch(chart.files.get('values.schema.json'));
  if (schema === undefined) return undefined;

  const templates = [...chart.files.keys()].filter((path) => path.startsWith('templates/'));
  // An alias would replace a partial that has its name.
  if (templates.some((path) => chart.files.has(partialOf(path)))) return undefined;
  const hidden = withFiles(chart, [
    ...templates.map((path) => [path, undefined] as const),
    ...templates.map((path) => [partialOf(path), chart.files.get(path)] as const),
    ['templates/_chartsync.tpl', driver(chart.metadata.name, templates)],
    ['values.schema.json', schema || undefined],
  ]);
  return (releases) => ({
    chart: withFiles(hidden, [
      ...defaultsFor(releases, defaults),
      ...releases.map(
        (_, index) =>
          [
            `templates/chartsync-release-${index}.yaml`,
            `{{ template "chartsync.release" (list $ "${index}") }}`,
          ] as const,
      ),
    ]),
    values: {
      ...(releases[0] && valuesOf(releases[0])),
      [RELEASES]: { ...releases.map(entryOf) },
    },
  });
}

/** The documents of each release, under their true templates. */
export function unbatch(documents: readonly Document[], count: number): Document[][] {
  const releases = Array.from({ length: count }, (): Document[] => []);
  for (const { source, text } of documents) {
    const end = text.lastIndexOf(ORIGIN);
    if (end <= 0) continue;
    const origin = text.slice(end + ORIGIN.length).trim();
    releases[Number(DRIVER.exec(source)?.[1])]?.push({ source: origin, text: text.slice(0, end) });
  }
  return releases;
}

/** The releases that an error of Helm's names. */
export function culpritsOf(error: string): Set<number> {
  const named = error.matchAll(new RegExp(`${DRIVER.source}|${RELEASES}[./](\\d+)`, 'g'));
  return new Set([...named].map(([, template, entry]) => Number(template ?? entry)));
}
