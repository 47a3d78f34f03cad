apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "name" . }}
  labels:
    {{- include "labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.epinio.replicaCount }}
  selector:
    matchLabels:
      {{- include "selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "labels" . | nindent 8 }}
        epinio.io/app-container: app
        epinio.io/stage-id: {{ .Values.epinio.stageID | quote }}
      annotations:
        app.kubernetes.io/name: {{ .Values.epinio.appName | quote }}
        epinio.io/created-by: {{ .Values.epinio.username | quote }}
        epinio.io/start: {{ .Values.epinio.start | default "" | quote }}
    spec:
      serviceAccountName: {{ .Release.Namespace }}
      terminationGracePeriodSeconds: 30
      containers:
        - name: app
          image: {{ .Values.epinio.imageURL }}
          imagePullPolicy: IfNotPresent
          ports:
            - name: http
              containerPort: {{ .Values.port }}
              protocol: TCP
          env:
            - name: PORT
              value: {{ .Values.port | quote }}
            - name: REGION
              value: {{ .Values.chartConfig.region | quote }}
            - name: TIER
              value: {{ .Values.userConfig.tier | default "basic" | quote }}
            {{- range .Values.epinio.env }}
            - name: {{ .name | quote }}
              value: {{ .value | quote }}
            {{- end }}
          readinessProbe:
            httpGet:
              path: /ready
              port: http
            periodSeconds: 5
          livenessProbe:
            tcpSocket:
              port: http
            failureThreshold: 3
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            {{- include "confined" . | nindent 12 }}
          volumeMounts:
            - name: scratch
              mountPath: /scratch
            {{- range .Values.epinio.configpaths }}
            - name: {{ .name | quote }}
              mountPath: /configurations/{{ .path }}
              readOnly: true
            {{- end }}
      volumes:
        - name: scratch
          emptyDir:
            sizeLimit: 100Mi
        {{- range .Values.epinio.configurations }}
        - name: {{ . | quote }}
          secret:
            secretName: {{ . | quote }}
        {{- end }}
