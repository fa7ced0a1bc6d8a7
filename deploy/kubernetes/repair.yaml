# Runs repositories' code in the sandbox. It has no capability, but must make user namespaces and mount its own /proc.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: regreen-repair
spec:
  replicas: 1
  selector:
    matchLabels: { app.kubernetes.io/name: regreen, app.kubernetes.io/component: repair }
  template:
    metadata:
      labels: { app.kubernetes.io/name: regreen, app.kubernetes.io/component: repair }
      annotations: { prometheus.io/scrape: "true", prometheus.io/port: "9464" }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      hostUsers: false # Kubernetes allows an unmasked /proc only in a pod with its own user namespace
      terminationGracePeriodSeconds: 180
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: { type: Unconfined }
        appArmorProfile: { type: Unconfined }
      initContainers:
        - name: copy-srt # the volume would hide what the image has installed
          image: regreen
          command: [cp, -R, /home/regreen/.local, /volume/]
          resources:
            limits: { cpu: 500m, memory: 128Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: home, mountPath: /volume }
      containers:
        - name: worker
          image: regreen
          args: [worker, --kind=repair, --drain=2m, "--health-address=0.0.0.0:8080", "--metrics-address=0.0.0.0:9464"]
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
          startupProbe: # it listens only once its sandbox has passed the check
            httpGet: { path: /readyz, port: health }
            failureThreshold: 30
          livenessProbe:
            httpGet: { path: /livez, port: health }
            timeoutSeconds: 10
          readinessProbe:
            httpGet: { path: /readyz, port: health }
            timeoutSeconds: 5
          resources:
            requests: { cpu: "2", memory: 4Gi, ephemeral-storage: 20Gi }
            limits: { cpu: "4", memory: 7Gi, ephemeral-storage: 50Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
            procMount: Unmasked
          volumeMounts:
            - { name: settings, mountPath: /etc/regreen, readOnly: true }
            - { name: home, mountPath: /home/regreen }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - name: settings
          configMap: { name: regreen-settings }
        - name: home
          emptyDir: {}
        - name: tmp
          emptyDir: { sizeLimit: 1Gi }
