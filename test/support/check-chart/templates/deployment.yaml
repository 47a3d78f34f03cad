apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "name" .Values.epinio.appName }}
spec:
  replicas: {{ .Values.epinio.replicaCount }}
  selector:
    matchLabels:
      app.kubernetes.io/name: {{ .Values.epinio.appName | quote }}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: {{ quote .Values.epinio.appName }}
        app.kubernetes.io/part-of: {{ quote .Release.Namespace }}
        app.kubernetes.io/component: application
        app.kubernetes.io/managed-by: epinio
        app.kubernetes.io/created-by: {{ .Values.epinio.username | replace "@" "_" | quote }}
        epinio.io/app-container: main
        epinio.io/stage-id: {{ quote .Values.epinio.stageID }}
        helm.sh/chart: {{ .Chart.Name }}-{{ .Chart.Version }}
      annotations:
        app.kubernetes.io/name: "{{ .Values.epinio.appName }}"
        epinio.io/created-by: {{ quote .Values.epinio.username }}
        {{- with .Values.epinio.start }}
        epinio.io/start: {{ quote . }}
        {{- end }}
    spec:
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          maxSkew: 1
          labelSelector:
            matchLabels: { app.kubernetes.io/component: application }
      containers:
        - name: main
          image: {{ .Values.epinio.imageURL }}
          imagePullPolicy: {{ .Values.pullPolicy }}
          ports:
            - name: http
              containerPort: {{ (.Values.userConfig).port | default .Values.port }}
          env:
            - name: MODE
              value: plain
            {{- range .Values.epinio.env }}
            - name: {{ .name }}
              value: {{ quote .value }}
            {{- end }}
          volumeMounts:
            {{- range .Values.epinio.configpaths }}
            - name: {{ .name }}
              mountPath: /configurations/{{ .path }}
            {{- end }}
        - name: sidecar
          image: registry.example.com/sidecar
      volumes:
        {{- range .Values.epinio.configurations }}
        - name: {{ . }}
          secret: { secretName: {{ . }} }
        {{- end }}
