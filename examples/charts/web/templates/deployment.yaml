{{- /* The settings of appchart.yaml arrive under userConfig, and its values under chartConfig. */ -}}
{{- with (.Values.userConfig).healthPath }}
  {{- $_ := set $.Values.app "readinessProbe" (dict "httpGet" (dict "path" . "port" "http")) }}
{{- end }}
{{- with (.Values.userConfig).memoryMiB | default (.Values.chartConfig).defaultMemoryMiB }}
  {{- $memory := dict "memory" (printf "%dMi" (int .)) }}
  {{- $_ := mergeOverwrite $.Values.app (dict "resources" (dict "requests" $memory "limits" (deepCopy $memory))) }}
{{- end }}
{{- include "app-common.deployment" . }}
