# Runs chartsync watch beside Epinio. Set the image and the repository's URL; see docs/guides/run-continuously.md.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: chartsync
  namespace: epinio
  labels:
    app.kubernetes.io/name: chartsync
spec:
  # A Lease keeps their applies apart.
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: chartsync
  template:
    metadata:
      labels:
        app.kubernetes.io/name: chartsync
    spec:
      serviceAccountName: chartsync-apply
      # Kubernetes would add CHARTSYNC_* variables for the Service, among those that hold options.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          maxSkew: 1
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: chartsync
      containers:
        - name: chartsync
          image: ghcr.io/your-org/chartsync:0.3.0
          args: [watch, "https://git.example.com/platform/app-charts.git", --listen, ":8080"]
          env:
            - name: HOME
              value: /home/node
            # A public repository needs no such Secret.
            - name: CHARTSYNC_GIT_USERNAME
              valueFrom:
                secretKeyRef: { name: chartsync-git, key: username, optional: true }
            - name: CHARTSYNC_GIT_PASSWORD
              valueFrom:
                secretKeyRef: { name: chartsync-git, key: password, optional: true }
          ports:
            - name: http
              containerPort: 8080
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            timeoutSeconds: 5
          resources:
            requests: { cpu: 50m, memory: 256Mi }
            limits: { memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - { name: tmp, mountPath: /tmp }
            - { name: home, mountPath: /home/node }
      volumes:
        - { name: tmp, emptyDir: {} }
        - { name: home, emptyDir: {} }
---
apiVersion: v1
kind: Service
metadata:
  name: chartsync-metrics
  namespace: epinio
  labels:
    app.kubernetes.io/name: chartsync
spec:
  # Each replica has its own metrics, and those of one that is not ready matter most.
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: chartsync
  ports:
    - name: metrics
      port: 8080
      targetPort: http
