# Talks to GitHub and runs nobody's code, so it meets the "restricted" Pod Security Standard.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: regreen-triage
spec:
  replicas: 2
  selector:
    matchLabels: { app.kubernetes.io/name: regreen, app.kubernetes.io/component: triage }
  template:
    metadata:
      labels: { app.kubernetes.io/name: regreen, app.kubernetes.io/component: triage }
      annotations: { prometheus.io/scrape: "true", prometheus.io/port: "9464" }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: worker
          image: regreen
          args: [worker, --kind=triage, --drain=25s, "--health-address=0.0.0.0:8080", "--metrics-address=0.0.0.0:9464"]
          env:
            - name: REGREEN_HISTORY_KEY # by name, so that the pod does not start without it
              valueFrom:
                secretKeyRef: { name: regreen, key: REGREEN_HISTORY_KEY }
          envFrom:
            - configMapRef: { name: regreen-environment }
            - secretRef: { name: regreen }
          ports:
            - { name: health, containerPort: 8080 }
            - { name: metrics, containerPort: 9464 }
          startupProbe:
            httpGet: { path: /readyz, port: health }
            failureThreshold: 12
          livenessProbe:
            httpGet: { path: /livez, port: health }
            timeoutSeconds: 10
          readinessProbe:
            httpGet: { path: /readyz, port: health }
            timeoutSeconds: 5
          resources:
            requests: { cpu: 250m, memory: 256Mi }
            limits: { cpu: "1", memory: 512Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: settings, mountPath: /etc/regreen, readOnly: true }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - name: settings
          configMap: { name: regreen-settings }
        - name: tmp
          emptyDir: { sizeLimit: 100Mi }
