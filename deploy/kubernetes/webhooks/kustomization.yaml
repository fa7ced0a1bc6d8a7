# Has the triage workers take GitHub's deliveries. Route an Ingress with TLS to the Service.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [service.yaml]
patches:
  - target: { kind: Deployment, name: regreen-triage }
    patch: |
      - { op: add, path: /spec/template/spec/containers/0/args/-, value: "--webhook-address=0.0.0.0:8090" }
