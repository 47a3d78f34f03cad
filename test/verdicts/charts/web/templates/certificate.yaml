{{- range .Values.epinio.routes }}
{{- if not .secret }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: {{ include "name" $ }}-{{ sha1sum .id | trunc 6 }}
spec:
  secretName: {{ .id }}-tls
  dnsNames:
    - {{ .domain | quote }}
  privateKey:
    algorithm: ECDSA
    size: 256
  issuerRef:
    kind: ClusterIssuer
    name: {{ $.Values.epinio.tlsIssuer | quote }}
{{- end }}
{{- end }}
