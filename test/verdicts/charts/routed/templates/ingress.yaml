{{- range .Values.epinio.routes }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ include "name" $ }}-{{ sha1sum .id | trunc 6 }}
  labels:
    {{- include "labels" $ | nindent 4 }}
spec:
  ingressClassName: {{ $.Values.epinio.ingress }}
  rules:
    - host: {{ .domain | quote }}
      http:
        paths:
          - path: {{ .path | quote }}
            pathType: Prefix
            backend:
              service:
                name: {{ include "name" $ }}
                port:
                  name: http
  tls:
    - hosts:
        - {{ .domain | quote }}
      secretName: {{ .secret | default (printf "%s-tls" .id) | quote }}
{{- end }}
