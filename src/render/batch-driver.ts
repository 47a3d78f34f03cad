// The template that renders one release of a batch. The chart's templates have become partials, and it includes them
// all with that release's own .Values and .Release.
import { posix } from 'node:path';
import { RELEASES } from './batch-schema.ts';
import { VALUE_KEYS } from './release.ts';

/** The name that hides a template from Helm. All get one, which keeps the order in which definitions override. */
export function partialOf(path: string): string {
  return `${posix.dirname(path)}/_${posix.basename(path)}`;
}

/** Adds `[source, object]` for each document to `$out`. Reading JSON takes us far less time than reading YAML. */
function collect(output: string, source: string): string {
  return `{{ range print "\\n" (${output} | replace "<no value>" "" | trim) | splitList "\\n---" }}
{{- with trim . }}{{ $out = append $out (list ${JSON.stringify(source)} (print . "\\n" | fromYaml)) }}{{ end }}
{{- end }}`;
}

/** Defines `chartsync.release`, which takes the root context and a release's number, and prints one line. */
export function driver(chartName: string, templates: readonly string[]): string {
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
      const enter = `{{ $_ := set $top "Template" (dict "Name" ${quoted(path)} "BasePath" ${quoted('templates')}) }}`;
      const output = `include ${quoted(partialOf(path))} $top`;
      return `${enter}${path.endsWith('NOTES.txt') ? `{{ $_ := ${output} }}` : collect(output, path)}`;
    });
  const ownKeys = [RELEASES, ...VALUE_KEYS].map((key) => `"${key}"`).join(' ');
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
