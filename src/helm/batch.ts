// Many releases of one chart in one Helm process, since starting Helm costs far more than rendering.
// Helm still loads the chart, merges and validates each release's values, and parses the output.

import { posix } from 'node:path';
import { splitFiles } from '../chart/content.ts';
import { loadMetadata } from '../chart/metadata.ts';
import { readDefaults, unlessMalformed } from '../kube/chart-values.ts';
import { asYaml, type ManifestDocument } from '../kube/objects.ts';
import { at, type Data, isMap, listAt, mapAt, textAt } from '../lib/data.ts';
import { fromBase64 } from '../model/bytes.ts';
import { type Chart, withFiles } from '../model/chart.ts';
import { pick } from '../model/records.ts';
import type { ReleaseInput } from './helm.ts';

const DRIVER = /templates\/chartsync-release-(\d+)\.yaml/;

export interface Batch {
  chart: Chart;
  values: Data;
}

/** A subchart has a scope of its own, and a condition or an import can differ between releases. */
function hasOnlyPlainLibraries(chart: Chart, valueKeys: readonly string[]): boolean {
  const { folders, archives } = splitFiles(chart.files);
  return (
    archives.size === 0 &&
    (chart.metadata.dependencies ?? []).every(
      (dependency) =>
        !dependency.condition &&
        !dependency['import-values'] &&
        !valueKeys.includes(dependency.alias ?? dependency.name),
    ) &&
    [...folders.values()].every((files) => {
      const metadata = loadMetadata(files);
      return metadata.type === 'library' && hasOnlyPlainLibraries({ metadata, files }, valueKeys);
    })
  );
}

function toBatchEntry(release: ReleaseInput): Data {
  return {
    values: release.values,
    release: {
      Name: release.name,
      Namespace: release.namespace,
      IsUpgrade: release.isUpgrade,
      IsInstall: !release.isUpgrade,
    },
  };
}

/** Each release gets the defaults of those keys as defaults of its own, so that it is Helm that merges them. */
function defaultsFor(
  releases: readonly ReleaseInput[],
  defaults: Data,
  valueKeys: readonly string[],
): [path: string, text: string][] {
  const values = pick(defaults, (key) => valueKeys.includes(key));
  if (Object.keys(values).length === 0) return [];
  return [['values.yaml', asYaml({ ...defaults, [RELEASES]: { ...releases.map(() => ({ values })) } })]];
}

/** Undefined for a chart that a batch could render differently from Helm. */
export function batcherFor(
  chart: Chart,
  valueKeys: readonly string[],
): ((releases: readonly ReleaseInput[]) => Batch) | undefined {
  const defaults = readDefaults(chart.files);
  if (!defaults || !unlessMalformed(() => hasOnlyPlainLibraries(chart, valueKeys))) return undefined;
  const schema = schemaForBatch(chart.files.get('values.schema.json'), valueKeys);
  if (schema === undefined) return undefined;

  const templates = [...chart.files.keys()].filter((path) => path.startsWith('templates/'));
  // An alias would replace a partial that has its name.
  if (templates.some((path) => chart.files.has(toPartialPath(path)))) return undefined;
  const hidden = withFiles(chart, [
    ...templates.map((path) => [path, undefined] as const),
    ...templates.map((path) => [toPartialPath(path), chart.files.get(path)] as const),
    ['templates/_chartsync.tpl', driver(chart.metadata.name, templates, valueKeys)],
    ['values.schema.json', schema || undefined],
  ]);
  return (releases) => ({
    chart: withFiles(hidden, [
      ...defaultsFor(releases, defaults, valueKeys),
      ...releases.map(
        (_, index) =>
          [
            `templates/chartsync-release-${index}.yaml`,
            `{{ template "chartsync.release" (list $ "${index}") }}`,
          ] as const,
      ),
    ]),
    values: {
      ...releases[0]?.values,
      [RELEASES]: { ...releases.map(toBatchEntry) },
    },
  });
}

const HOOKS = /^((pre|post)-(install|delete|upgrade|rollback)|test|test-success)$/;

/** Helm refuses or drops some documents for what their heads hold. `fromYaml` reports a failure under `Error`. */
function isOrdinary(body: Data): boolean {
  const isScalar = (value: unknown) => typeof value !== 'object' || value === null;
  const [metadata = {}, annotations = {}] = [at(body, 'metadata'), at(body, 'metadata', 'annotations')];
  if ('Error' in body || !isMap(metadata) || !isMap(annotations)) return false;
  const hooks = 'helm.sh/hook' in annotations ? textAt(annotations, 'helm.sh/hook').split(',') : [];
  const head = [body.apiVersion, body.kind, metadata.name, ...Object.values(annotations)];
  return head.every(isScalar) && hooks.every((hook) => HOOKS.test(hook.trim()));
}

/** The documents of each release. Undefined for one that Helm has to judge by itself. */
export function unbatch(output: string, count: number): (ManifestDocument[] | undefined)[] {
  const releases = Array.from({ length: count }, (): ManifestDocument[] | undefined => undefined);
  for (const [, index, encoded = ''] of output.matchAll(/^chartsync-release-(\d+): (\S+)$/gm)) {
    const pairs: [string, Data | null][] = JSON.parse(fromBase64(encoded));
    const documents = pairs.map(([source, body]) => ({ source, body: body ?? {} }));
    if (documents.every(({ body }) => isOrdinary(body))) releases[Number(index)] = documents;
  }
  return releases;
}

/** The releases that an error of Helm's names. */
export function findFailedReleases(error: string): Set<number> {
  const named = error.matchAll(new RegExp(`${DRIVER.source}|${RELEASES}[./](\\d+)`, 'g'));
  return new Set([...named].map(([, template, entry]) => Number(template ?? entry)));
}

/** The key of a batch's values that holds its releases, by their numbers. */
const RELEASES = 'chartsyncReleases';

/** Keywords that tie the top-level values to each other, or judge their names. */
const JOINT =
  /^(\$ref|(all|any|one)Of|not|if|depend.*|patternProperties|propertyNames|m..Properties|const|enum|unev.*)$/;

/** Extends a chart's schema to every release of a batch. Empty without a schema; undefined when it cannot be done. */
function schemaForBatch(bytes: Buffer | undefined, valueKeys: readonly string[]): string | undefined {
  if (!bytes) return '';
  let schema: unknown;
  try {
    schema = JSON.parse(bytes.toString());
  } catch {
    return undefined;
  }
  if (!isMap(schema) || Object.keys(schema).some((keyword) => JOINT.test(keyword))) return undefined;
  const properties = mapAt(schema, 'properties');
  const required = valueKeys.filter((key) => listAt(schema, 'required').includes(key));
  const values = {
    properties: Object.fromEntries(
      valueKeys.filter((key) => key in properties).map((key) => [key, { $ref: `#/properties/${key}` }]),
    ),
    additionalProperties: schema.additionalProperties,
    required: required.length > 0 ? required : undefined,
  };
  return JSON.stringify({
    ...schema,
    properties: { ...properties, [RELEASES]: { additionalProperties: { properties: { values } } } },
  });
}

// The template that renders one release of a batch. The chart's templates have become partials, and it includes them
// all with that release's own .Values and .Release.

/** The name that hides a template from Helm. All get one, which keeps the order in which definitions override. */
function toPartialPath(path: string): string {
  return `${posix.dirname(path)}/_${posix.basename(path)}`;
}

/** Adds `[source, object]` for each document to `$out`. Reading JSON takes us far less time than reading YAML. */
function collect(output: string, source: string): string {
  return `{{ range print "\\n" (${output} | replace "<no value>" "" | trim) | splitList "\\n---" }}
{{- with trim . }}{{ $out = append $out (list ${JSON.stringify(source)} (print . "\\n" | fromYaml)) }}{{ end }}
{{- end }}`;
}

/** Defines `chartsync.release`, which takes the root context and a release's number, and prints one line. */
function driver(chartName: string, templates: readonly string[], valueKeys: readonly string[]): string {
  const quoted = (path: string) => JSON.stringify(`${chartName}/${path}`);
  const depth = (path: string) => path.split('/').length;
  // Charts include a template by its path, to annotate Pods with its checksum.
  const aliases = templates.map(
    (path) => `{{ define ${quoted(path)} }}{{ template ${quoted(toPartialPath(path))} . }}{{ end }}`,
  );
  // In Helm's order, for templates that change .Values.
  const steps = templates
    .filter((path) => !posix.basename(path).startsWith('_'))
    .sort((a, b) => depth(b) - depth(a) || (a < b ? 1 : -1))
    .map((path) => {
      const enter = `{{ $_ := set $top "Template" (dict "Name" ${quoted(path)} "BasePath" ${quoted('templates')}) }}`;
      const output = `include ${quoted(toPartialPath(path))} $top`;
      return `${enter}${path.endsWith('NOTES.txt') ? `{{ $_ := ${output} }}` : collect(output, path)}`;
    });
  const ownKeys = [RELEASES, ...valueKeys].map((key) => `"${key}"`).join(' ');
  return `${aliases.join('')}{{ define "chartsync.release" }}{{ $root := index . 0 }}{{ $out := list }}
{{- if hasKey $root.Values "${RELEASES}" }}
  {{- $_ := set $root "${RELEASES}" (get $root.Values "${RELEASES}") }}
  {{- range list ${ownKeys} }}{{ $_ := unset $root.Values . }}{{ end }}
{{- end }}
{{- $own := index $root.${RELEASES} (index . 1) }}{{ $top := omit $root "${RELEASES}" }}
{{- $_ := set $top "Values" (deepCopy $root.Values) }}{{ $_ := set $top "Release" (omit $root.Release) }}
{{- range $key, $value := $own.values }}{{ $_ := set $top.Values $key $value }}{{ end }}
{{- range $key, $value := $own.release }}{{ $_ := set $top.Release $key $value }}{{ end }}
${steps.join('')}chartsync-release-{{ index . 1 }}: {{ mustToJson $out | b64enc }}{{ end }}`;
}
