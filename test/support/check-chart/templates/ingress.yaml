{{- range .Values.epinio.routes }}
{{- $name := include "name" (print $.Values.epinio.appName "-" .id) }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ $name }}
  labels:
    {{- include "labels" $ | nindent 4 }}
  annotations:
    cert-manager.io/cluster-issuer: {{ $.Values.epinio.tlsIssuer }}
spec:
  ingressClassName: {{ $.Values.epinio.ingress }}
  tls:
    - hosts: [{{ quote .domain }}]
      secretName: {{ .secret | default $name }}
  rules:
    - host: {{ quote .domain }}
      http:
        paths:
          - path: {{ .path }}
            pathType: Prefix
            backend:
              service:
                name: {{ include "name" $.Values.epinio.appName }}
                port: { number: 80 }
{{- end }}
