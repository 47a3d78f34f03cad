{{/*
A Pod's scheduling fields, from either of
  a component's values:                                nodeSelector, affinity and tolerations;
  a dict of component, selectorLabels and maybe global: those, and topologySpreadConstraints.
*/}}
{{- define "app-common.scheduling" -}}
{{- $input := . | default dict -}}
{{- $spreads := and (hasKey $input "component") (or (hasKey $input "selectorLabels") (kindIs "map" $input.component)) -}}
{{- $component := $spreads | ternary $input.component $input | default dict -}}
{{- $fields := list -}}
{{- range $field := list "nodeSelector" "affinity" "tolerations" -}}
  {{- with get $component $field }}{{ $fields = append $fields (toYaml (dict $field .)) }}{{ end -}}
{{- end -}}
{{- if $spreads }}{{ $fields = append $fields (include "app-common.topologySpreadConstraints" $input) }}{{ end -}}
{{- compact $fields | join "\n" -}}
{{- end }}

{{/* The whole field, or nothing. Takes a dict of component, selectorLabels and maybe global. */}}
{{- define "app-common.topologySpreadConstraints" -}}
{{- $component := .component | default dict -}}
{{- $labels := .selectorLabels -}}
{{- if kindIs "string" $labels -}}
  {{- $labels = fromYaml $labels -}}
  {{- /* fromYaml reports a failure under this key. */ -}}
  {{- if hasKey $labels "Error" }}{{ $labels = .selectorLabels }}{{ end -}}
{{- end -}}
{{- if not (and $labels (kindIs "map" $labels)) -}}
  {{- include "app-common.refuse" (list "selectorLabels" "the Deployment's matchLabels, as a dict or YAML" $labels) -}}
{{- end -}}
{{- $selector := dict "matchLabels" $labels -}}

{{- $spread := dict "enabled" false "hostname" "" "zone" "" "maxSkew" 1 "minDomains" 0 "nodeTaintsPolicy" "" -}}
{{- include "app-common.overlaySpread" (list $spread "global.scheduling.spread" ((.global).scheduling).spread) -}}
{{- include "app-common.overlaySpread" (list $spread "spread" $component.spread) -}}

{{- $raw := $component.topologySpreadConstraints -}}
{{- if not (has (kindOf $raw) (list "slice" "invalid")) -}}
  {{- include "app-common.refuse" (list "topologySpreadConstraints" "a list" $raw) -}}
{{- end -}}

{{- $constraints := list -}}
{{- range $index, $entry := $raw -}}
  {{- if not (kindIs "map" $entry) -}}
    {{- include "app-common.refuse" (list (printf "topologySpreadConstraints[%d]" $index) "a map" $entry) -}}
  {{- end -}}
  {{- if kindIs "invalid" $entry.labelSelector -}}
    {{- $entry = set (omit $entry "labelSelector") "labelSelector" $selector -}}
  {{- end -}}
  {{- $constraints = append $constraints $entry -}}
{{- end -}}

{{- if and (not $raw) $spread.enabled -}}
  {{- range $field, $key := dict "hostname" "kubernetes.io/hostname" "zone" "topology.kubernetes.io/zone" -}}
    {{- with $when := get $spread $field -}}
      {{- $entry := dict "topologyKey" $key "whenUnsatisfiable" $when "maxSkew" (int $spread.maxSkew) -}}
      {{- $_ := set $entry "labelSelector" $selector -}}
      {{- /* Counts the Pods of one ReplicaSet only, so that a rolling update cannot deadlock on the old ones. */ -}}
      {{- $_ = set $entry "matchLabelKeys" (list "pod-template-hash") -}}
      {{- if and $spread.minDomains (eq $when "DoNotSchedule") -}}
        {{- $_ = set $entry "minDomains" (int $spread.minDomains) -}}
      {{- end -}}
      {{- with $spread.nodeTaintsPolicy }}{{ $_ = set $entry "nodeTaintsPolicy" . }}{{ end -}}
      {{- $constraints = append $constraints $entry -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- with $constraints }}{{ toYaml (dict "topologySpreadConstraints" .) }}{{ end -}}
{{- end }}

{{/* The scheduling of .Values.app, with the AppChart's spread* values on top. Epinio passes those as strings. */}}
{{- define "app-common.appScheduling" -}}
{{- $app := .Values.app | default dict | deepCopy -}}
{{- range $key, $value := .Values.chartConfig -}}
  {{- if regexMatch "^spread[A-Z]" $key -}}
    {{- if regexMatch "^(true|false|0|-?[1-9][0-9]*)$" (toString $value) -}}
      {{- $value = printf "[%v]" $value | fromJsonArray | first -}}
    {{- end -}}
    {{- $_ := set $app "spread" (set ($app.spread | default dict) (trimPrefix "spread" $key | untitle) $value) -}}
  {{- end -}}
{{- end -}}
{{- $labels := include "app-common.selectorLabels" . -}}
{{- include "app-common.scheduling" (dict "component" $app "global" .Values.global "selectorLabels" $labels) -}}
{{- end }}

{{/* Internal. Validates a layer and sets its fields in the preset; `merge` would skip false, "" and 0. */}}
{{- define "app-common.overlaySpread" -}}
{{- $spread := index . 0 }}{{ $place := index . 1 }}{{ $layer := index . 2 -}}
{{- if not (has (kindOf $layer) (list "map" "invalid")) -}}
  {{- include "app-common.refuse" (list $place "a map" $layer) -}}
{{- end -}}
{{- range $field, $value := $layer -}}
  {{- $valid := false }}{{ $wanted := "" -}}
  {{- if eq $field "enabled" -}}
    {{- $valid = kindIs "bool" $value }}{{ $wanted = "true or false" -}}
  {{- else if eq $field "hostname" "zone" -}}
    {{- $valid = has $value (list "ScheduleAnyway" "DoNotSchedule" "") -}}
    {{- $wanted = `ScheduleAnyway, DoNotSchedule or ""` -}}
  {{- else if eq $field "nodeTaintsPolicy" -}}
    {{- $valid = has $value (list "Honor" "Ignore" "") }}{{ $wanted = `Honor, Ignore or ""` -}}
  {{- else if eq $field "maxSkew" "minDomains" -}}
    {{- $least := eq $field "maxSkew" | ternary 1 0 -}}
    {{- $valid = and (regexMatch "^[0-9]{1,10}$" (toJson $value)) (ge (int $value) $least) (le (int $value) 2147483647) -}}
    {{- $wanted = printf "an integer from %d to 2147483647" $least -}}
  {{- else -}}
    {{- include "app-common.refuse" (list (print "a field of " $place) (keys $spread | sortAlpha | join ", " | print "one of ") $field) -}}
  {{- end -}}
  {{- if $valid -}}
    {{- $_ := set $spread $field $value -}}
  {{- else if not (kindIs "invalid" $value) -}}
    {{- include "app-common.refuse" (list (print $place "." $field) $wanted $value) -}}
  {{- end -}}
{{- end -}}
{{- end }}

{{/* Internal. Takes a list of the place, what belongs there, and what was found. */}}
{{- define "app-common.refuse" -}}
{{- fail (printf "app-common.topologySpreadConstraints: %s must be %s, not %s" (index . 0) (index . 1) (toJson (index . 2))) -}}
{{- end }}
