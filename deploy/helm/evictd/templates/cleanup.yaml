{{- /*
Helm takes the agents' permissions away while they stop, so they cannot be relied on to remove their
own taints. This runs after that, when no agent can put one back. Unlike a hook before the deletion,
it cannot keep the release from being uninstalled.
*/ -}}
{{- define "evictd.cleanup.name" -}}
{{- $name := include "evictd.fullname" . -}}
{{- /* A Job's name becomes a label, of up to 63 characters. */ -}}
{{- regexReplaceAll "[.-]+$" (trunc 55 $name) "" }}-cleanup
{{- end -}}

{{- define "evictd.cleanup.metadata" -}}
name: {{ include "evictd.cleanup.name" . }}
labels: {{- include "evictd.labels" (list .) | nindent 2 }}
annotations:
  helm.sh/hook: post-delete
  helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded,hook-failed
{{- end -}}

{{- if .Values.cleanup.enabled }}
apiVersion: v1
kind: ServiceAccount
metadata:
  namespace: {{ include "evictd.namespace" . }}
  {{- include "evictd.cleanup.metadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{- include "evictd.cleanup.metadata" . | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list, patch]
  - apiGroups: [""]
    resources: [nodes/status]
    verbs: [patch]
  {{- if (include "evictd.preset" . | fromYaml).securityContextConstraints }}
  - apiGroups: [security.openshift.io]
    resources: [securitycontextconstraints]
    resourceNames: [privileged]
    verbs: [use]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {{- include "evictd.cleanup.metadata" . | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ include "evictd.cleanup.name" . }}
subjects:
  - kind: ServiceAccount
    name: {{ include "evictd.cleanup.name" . }}
    namespace: {{ include "evictd.namespace" . }}
---
apiVersion: batch/v1
kind: Job
metadata:
  namespace: {{ include "evictd.namespace" . }}
  {{- include "evictd.cleanup.metadata" . | nindent 2 }}
    helm.sh/hook-weight: "1"
    helm.sh/hook-output-log-policy: hook-failed
spec:
  activeDeadlineSeconds: {{ int .Values.cleanup.deadlineSeconds }}
  backoffLimit: 3
  template:
    metadata:
      # Not the agents' name, by which they are selected.
      labels: {{- include "evictd.labels" (list . .Values.podLabels) | fromYaml | merge (dict "app.kubernetes.io/name" "evictd-cleanup") | toYaml | nindent 8 }}
    spec:
      serviceAccountName: {{ include "evictd.cleanup.name" . }}
      restartPolicy: Never
      # It goes where an agent went, as the image is there and the taints may be everywhere.
      {{- range $field := list "imagePullSecrets" "nodeSelector" "affinity" }}
      {{- with get $.Values $field }}
      {{- dict $field . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      tolerations:
        - operator: Exists
      hostNetwork: true
      enableServiceLinks: false
      containers:
        - name: untaint
          image: {{ include "evictd.image" . }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [untaint, --all]
          {{- with .Values.extraEnv }}
          env: {{- toYaml . | nindent 12 }}
          {{- end }}
          securityContext:
            runAsNonRoot: true
            runAsUser: 65534
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
          resources: {{- toYaml .Values.resources | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
{{- end }}
