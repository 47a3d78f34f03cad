{{ include "app-common.service" . }}
