{{- define "app-common.ingress" -}}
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
