# Made from deploy/helm/evictd/templates/rbac.yaml by "make manifests".
# RBAC cannot say "its own node". policy.yaml does, and names the same two subjects.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: evictd
  namespace: evictd
  labels:
    app.kubernetes.io/name: evictd
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: evictd
  labels:
    app.kubernetes.io/name: evictd
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch, delete]
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list, watch, patch]
  # The kubelet's settings. Unlike nodes/proxy, this opens nothing else of the kubelet's.
  - apiGroups: [""]
    resources: [nodes/configz]
    verbs: [get]
  - apiGroups: [""]
    resources: [pods/status, nodes/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: evictd
  labels:
    app.kubernetes.io/name: evictd
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: evictd
subjects:
  - kind: ServiceAccount
    name: evictd
    namespace: evictd
  # Agents that systemd runs, each as the user evictd:node:NAME.
  - apiGroup: rbac.authorization.k8s.io
    kind: Group
    name: evictd:nodes
---
# A stopping agent asks whether its DaemonSet is still there, to tell an uninstall from an update.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: evictd
  namespace: evictd
  labels:
    app.kubernetes.io/name: evictd
rules:
  - apiGroups: [apps]
    resources: [daemonsets]
    resourceNames: [evictd]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: evictd
  namespace: evictd
  labels:
    app.kubernetes.io/name: evictd
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: evictd
subjects:
  - kind: ServiceAccount
    name: evictd
    namespace: evictd
