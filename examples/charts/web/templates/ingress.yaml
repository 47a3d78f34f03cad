{{ include "app-common.ingress" . }}
