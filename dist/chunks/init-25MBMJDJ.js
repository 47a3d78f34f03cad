import { createRequire as __createRequire } from 'node:module'; const require = __createRequire(import.meta.url);
import{findRoot,workflowFiles}from"./chunk-RAZIFNL5.js";import"./chunk-SWPYJXWF.js";import{holdsChart}from"./chunk-USSI4N7T.js";import"./chunk-PEITUPF3.js";import"./chunk-64CVRBNV.js";import{createFiles}from"./chunk-3H7SVASJ.js";import{ancestors,isInside,pathExists,sourcePath}from"./chunk-352MOOJK.js";import"./chunk-SMXB4TSK.js";import"./chunk-GHR7IUOJ.js";import"./chunk-HHEPUYWH.js";import"./chunk-L6CFRNVA.js";import{API_VERSION,
isAppChartName}from"./chunk-W6BB6YWX.js";import"./chunk-GOJ5UVVD.js";import{UserError}from"./chunk-WJW45H5X.js";import"./chunk-MFG2V3TM.js";import"./chunk-SYCVABLR.js";import"./chunk-7ZRZ62TR.js";import{join}from"node:path";var deployment_default=`{{- define "app-common.deployment" -}}
{{- $epinio := .Values.epinio -}}
{{- $app := .Values.app | default dict -}}
{{- $port := include "app-common.port" . -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "app-common.name" . }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "app-common.labels" . | nindent 4 }}
  annotations: {{- include "app-common.annotations" . | nindent 4 }}
spec:
  replicas: {{ int $epinio.replicaCount }}
  selector:
    matchLabels: {{- include "app-common.selectorLabels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "app-common.podLabels" . | nindent 8 }}
      annotations: {{- include "app-common.podAnnotations" . | nindent 8 }}
    spec:
      {{- /* Epinio gives each namespace an account of the same name, which may pull from its registry. */}}
      serviceAccountName: {{ quote .Release.Namespace }}
      {{- with $app.podSecurityContext }}
      securityContext: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with include "app-common.appScheduling" . }}
      {{- nindent 6 . }}
      {{- end }}
      containers:
        - name: {{ include "app-common.name" . }}
          image: {{ quote $epinio.imageURL }}
          ports:
            - name: http
              containerPort: {{ $port }}
          env:
            {{- $names := list }}
            {{- range $epinio.env }}
            {{- $names = append $names .name }}
            - name: {{ quote .name }}
              value: {{ quote .value }}
            {{- end }}
            {{- if not (has "PORT" $names) }}
            - name: PORT
              value: {{ quote $port }}
            {{- end }}
          {{- range $field := list "resources" "securityContext" "startupProbe" "readinessProbe" "livenessProbe" }}
          {{- with get $app $field }}
          {{ $field }}: {{- toYaml . | nindent 12 }}
          {{- end }}
          {{- end }}
      {{- if $epinio.configurations }}
          volumeMounts:
            {{- range $epinio.configpaths | default $epinio.configurations }}
            {{- $mount := kindIs "map" . | ternary . (dict "name" . "path" .) }}
            - name: {{ include "app-common.resourceName" $mount.name }}
              mountPath: {{ print "/configurations/" $mount.path | quote }}
              readOnly: true
            {{- end }}
      volumes:
        {{- range $epinio.configurations }}
        - name: {{ include "app-common.resourceName" . }}
          secret:
            secretName: {{ quote . }}
        {{- end }}
      {{- end }}
{{- end }}
`;var epinio_default=`{{/*
Any text as a distinct, valid name of at most 63 characters. Epinio's standard chart arrives at the same names, so
an app that changes charts keeps its Service address and its certificates.
*/}}
{{- define "app-common.resourceName" -}}
{{- printf "r%.21s-%s" (regexReplaceAll "[^a-z0-9-]" . "") (sha1sum .) -}}
{{- end }}

{{/* Any text as a valid label value. Different texts can give the same value. */}}
{{- define "app-common.labelValue" -}}
{{- regexReplaceAll "[^A-Za-z0-9._-]" . "_" | trimAll "._-" | trunc 63 | trimAll "._-" -}}
{{- end }}

{{/* The name of the Deployment, its container and the Service. */}}
{{- define "app-common.name" -}}
{{- include "app-common.resourceName" (toString .Values.epinio.appName) -}}
{{- end }}

{{/* The port that the app listens on. */}}
{{- define "app-common.port" -}}
{{- (.Values.userConfig).appListeningPort | default (.Values.app).port | default 8080 | int -}}
{{- end }}

{{/* A Deployment's selector cannot change, so this stays equal to the standard chart's. */}}
{{- define "app-common.selectorLabels" -}}
{{- $name := toString (required "epinio.appName is missing" .Values.epinio.appName) -}}
{{- if gt (len $name) 63 -}}
  {{- fail "epinio.appName is longer than 63 characters, so Epinio could not find its Pods by label; shorten it" -}}
{{- end -}}
app.kubernetes.io/name: {{ quote $name }}
{{- end }}

{{/* For every object. Epinio finds Pods and Ingresses by the first three. */}}
{{- define "app-common.labels" -}}
{{ include "app-common.selectorLabels" . }}
app.kubernetes.io/component: application
app.kubernetes.io/part-of: {{ quote .Release.Namespace }}
app.kubernetes.io/managed-by: epinio
app.kubernetes.io/created-by: {{ include "app-common.labelValue" (.Values.epinio.username | default "") | quote }}
helm.sh/chart: {{ include "app-common.labelValue" (print .Chart.Name "-" .Chart.Version) | quote }}
{{- end }}

{{/* For every object. Epinio reads the user from here, since a label cannot hold an e-mail address. */}}
{{- define "app-common.annotations" -}}
epinio.io/created-by: {{ .Values.epinio.username | default "" | quote }}
{{- end }}

{{- define "app-common.podLabels" -}}
{{ include "app-common.labels" . }}
epinio.io/app-container: {{ include "app-common.name" . }}
epinio.io/stage-id: {{ .Values.epinio.stageID | default "" | quote }}
{{- end }}

{{/* A new \`start\` is what makes \`epinio app restart\` replace the Pods. */}}
{{- define "app-common.podAnnotations" -}}
{{ include "app-common.annotations" . }}
app.kubernetes.io/name: {{ quote .Values.epinio.appName }}
{{- if .Values.epinio.start }}
epinio.io/start: {{ int64 .Values.epinio.start | quote }}
{{- end }}
{{- end }}
`;var ingress_default=`{{- define "app-common.ingress" -}}
{{- $epinio := .Values.epinio }}
{{- $taken := list }}
{{- range $route := $epinio.routes }}
{{- $id := print $epinio.appName "-" $route.id }}
{{- /* Epinio gives the routes host/a.b and host/a/b the same id. */}}
{{- if has $id $taken }}{{ $id = print $id " " $route.domain $route.path }}{{ end }}
{{- $taken = append $taken $id }}
{{- $secret := $route.secret }}
{{- if and (not $secret) $epinio.tlsIssuer }}
{{- $secret = include "app-common.resourceName" (print $id "-tls") }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: {{ include "app-common.resourceName" $id }}
  namespace: {{ quote $.Release.Namespace }}
  labels: {{- include "app-common.labels" $ | nindent 4 }}
  annotations: {{- include "app-common.annotations" $ | nindent 4 }}
spec:
  issuerRef:
    kind: ClusterIssuer
    name: {{ quote $epinio.tlsIssuer }}
  dnsNames: [{{ quote $route.domain }}]
  secretName: {{ $secret }}
{{- end }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ include "app-common.resourceName" $id }}
  namespace: {{ quote $.Release.Namespace }}
  labels: {{- include "app-common.labels" $ | nindent 4 }}
  annotations:
    {{- include "app-common.annotations" $ | nindent 4 }}
    traefik.ingress.kubernetes.io/router.tls: "true"
    traefik.ingress.kubernetes.io/router.entrypoints: websecure
spec:
  {{- if $epinio.ingress }}
  ingressClassName: {{ quote $epinio.ingress }}
  {{- end }}
  tls:
    - hosts: [{{ quote $route.domain }}]
      {{- if $secret }}
      secretName: {{ quote $secret }}
      {{- end }}
  rules:
    - host: {{ quote $route.domain }}
      http:
        paths:
          - path: {{ $route.path | default "/" | quote }}
            pathType: ImplementationSpecific
            backend:
              service:
                name: {{ include "app-common.name" $ }}
                port:
                  number: 8080
{{- end }}
{{- end }}
`;var scheduling_default=`{{/*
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
{{- compact $fields | join "\\n" -}}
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

{{/* Internal. Validates a layer and sets its fields in the preset; \`merge\` would skip false, "" and 0. */}}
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
    {{- $wanted = \`ScheduleAnyway, DoNotSchedule or ""\` -}}
  {{- else if eq $field "nodeTaintsPolicy" -}}
    {{- $valid = has $value (list "Honor" "Ignore" "") }}{{ $wanted = \`Honor, Ignore or ""\` -}}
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
`;var service_default=`{{- define "app-common.service" -}}
apiVersion: v1
kind: Service
metadata:
  name: {{ include "app-common.name" . }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "app-common.labels" . | nindent 4 }}
  annotations: {{- include "app-common.annotations" . | nindent 4 }}
spec:
  selector:
    {{- include "app-common.selectorLabels" . | nindent 4 }}
    app.kubernetes.io/component: application
  ports:
    - name: http
      port: 8080
      targetPort: {{ include "app-common.port" . }}
{{- end }}
`;var values_default=`# Epinio sets these at each deploy. The placeholders let \`helm lint\` and \`helm template\` run without it.
epinio:
  appName: example
  imageURL: registry.example.com/apps/example
  replicaCount: 1

global:
  scheduling:
    # Soft, so that no Pod stays Pending. On nodes with no zone label, a zone spread would cancel the hostname spread.
    spread:
      enabled: true
      hostname: ScheduleAnyway
      zone: ""
      maxSkew: 1

app:
  port: 8080
  resources: {}
  nodeSelector: {}
  affinity: {}
  tolerations: []
  # Overrides global.scheduling.spread, field by field.
  spread: {}
  # Replaces the spread altogether.
  topologySpreadConstraints: []
`;function renamed(template){return template.replaceAll("app-common.","app.")}function unwrapped(template){return renamed(`${template.trimEnd().split(`
`).slice(1,-1).join(`
`)}
`)}function chartFile(name){return`apiVersion: v2
name: "${name}"
description: An application chart for Epinio
type: application
# Raise this with each change to the chart.
version: 0.1.0
`}function specFile(name){return`apiVersion: ${API_VERSION}
kind: AppChart
metadata:
  name: "${name}"
spec:
  shortDescription: Web application
  description: A Deployment, a Service, and an Ingress for each route
  # What developers may set on their app. The chart finds it, typed, under userConfig.
  settings:
    appListeningPort:
      type: integer
      minimum: "1"
      maximum: "65535"
  # What the operator fixes for all apps. The chart finds it, as strings, under chartConfig.
  values: {}
`}function starterFiles(name){return{"Chart.yaml":chartFile(name),"appchart.yaml":specFile(name),"values.yaml":values_default,"templates/deployment.yaml":unwrapped(deployment_default),"templates/service.yaml":unwrapped(service_default),"templates/ingress.yaml":unwrapped(ingress_default),"templates/_epinio.tpl":renamed(epinio_default),"templates/_scheduling.tpl":renamed(scheduling_default)}}var MAX_NAME_LENGTH=63;function assertUsable(name){let quoted=JSON.stringify(name.slice(0,MAX_NAME_LENGTH+1));
if(name.length>MAX_NAME_LENGTH)throw new UserError(`the name that starts ${quoted} has more than ${MAX_NAME_LENGTH} characters`,"shorten it");if(!isAppChartName(name))throw new UserError(`${quoted} cannot name an AppChart`,"use a-z and 0-9, with - or . between them, as in my-web-app")}async function init(runtime,{name,workflow,copy,...options}){assertUsable(name);let root=findRoot(runtime,runtime.cwd),chart=ancestors(join(runtime.cwd,"charts")).find(folder=>isInside(root,folder)&&holdsChart(folder));
if(chart){let which=chart===runtime.cwd?"this folder":sourcePath(runtime.cwd,chart);throw new UserError(`${which} is a chart, so charts/${name} would be a part of it`,"run init outside it")}let files=await copy?.()??new Map(Object.entries(starterFiles(name)).map(([file,text])=>[`charts/${name}/${file}`,text])),taken=[...files.keys()].find(file=>pathExists(join(runtime.cwd,file)));if(taken)throw new UserError(`${taken} already exists, so nothing was written`,"choose another name");if(workflow)for(let[
file,text]of await workflowFiles(runtime,runtime.cwd,options))files.set(file,text);return createFiles(runtime.cwd,files),[...files.keys()]}export{init};
