apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - policy.yaml
  - rbac.yaml
  - daemonset.yaml
# The name gets a hash of the content, so that a change rolls the DaemonSet. It is not
# "evictd", as kustomize would put the hash in the Role's resourceNames too.
configMapGenerator:
  - name: evictd-config
    namespace: evictd
    files: [config.yaml]
