apiVersion: v1
kind: Service
metadata:
  name: regreen-webhooks
spec:
  selector: { app.kubernetes.io/name: regreen, app.kubernetes.io/component: triage }
  ports:
    - { name: http, port: 80, targetPort: 8090 }
