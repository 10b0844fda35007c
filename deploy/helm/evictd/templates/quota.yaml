{{- if and (include "evictd.preset" . | fromYaml).priorityQuota .Values.priorityClassName }}
# GKE admits a pod of a system priority class only where a quota covers the class.
apiVersion: v1
kind: ResourceQuota
metadata:
  name: {{ include "evictd.name" . }}
  namespace: {{ include "evictd.namespace" . }}
  labels: {{- include "evictd.labels" (list .) | nindent 4 }}
spec:
  # It is there to allow, and limits nothing.
  hard: {pods: 1G}
  scopeSelector:
    matchExpressions:
      - {scopeName: PriorityClass, operator: In, values: [{{ quote .Values.priorityClassName }}]}
{{- end }}
