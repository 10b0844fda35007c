# RBAC cannot say "its own node". policy.yaml does, and names the same two subjects.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "evictd.name" . }}
  namespace: {{ include "evictd.namespace" . }}
  labels: {{- include "evictd.labels" (list .) | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "evictd.name" . }}
  labels: {{- include "evictd.labels" (list .) | nindent 4 }}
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
  name: {{ include "evictd.name" . }}
  labels: {{- include "evictd.labels" (list .) | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ include "evictd.name" . }}
subjects:
  - kind: ServiceAccount
    name: {{ include "evictd.name" . }}
    namespace: {{ include "evictd.namespace" . }}
  # Agents that systemd runs, each as the user evictd:node:NAME.
  - apiGroup: rbac.authorization.k8s.io
    kind: Group
    name: evictd:nodes
---
# A stopping agent asks whether its DaemonSet is still there, to tell an uninstall from an update.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ include "evictd.name" . }}
  namespace: {{ include "evictd.namespace" . }}
  labels: {{- include "evictd.labels" (list .) | nindent 4 }}
rules:
  - apiGroups: [apps]
    resources: [daemonsets]
    resourceNames: [{{ include "evictd.name" . }}]
    verbs: [get]
  {{- if (include "evictd.preset" . | fromYaml).securityContextConstraints }}
  - apiGroups: [security.openshift.io]
    resources: [securitycontextconstraints]
    resourceNames: [privileged]
    verbs: [use]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ include "evictd.name" . }}
  namespace: {{ include "evictd.namespace" . }}
  labels: {{- include "evictd.labels" (list .) | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ include "evictd.name" . }}
subjects:
  - kind: ServiceAccount
    name: {{ include "evictd.name" . }}
    namespace: {{ include "evictd.namespace" . }}
