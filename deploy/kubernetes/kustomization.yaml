# kubectl apply -k deploy/kubernetes, once the Secret exists. See docs/deploy.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: regreen
resources: [triage.yaml, repair.yaml]
# To take deliveries, once the Secret has GITHUB_WEBHOOK_SECRET:
# components: [webhooks]

images:
  - name: regreen
    newName: registry.example.com/regreen
    newTag: 0.2.0

configMapGenerator:
  - name: regreen-settings
    files: [regreen.toml]
  - name: regreen-environment
    literals:
      - TEMPORAL_ADDRESS=temporal-frontend.temporal:7233
      - TEMPORAL_NAMESPACE=default
      - REGREEN_CONFIG=/etc/regreen/regreen.toml
