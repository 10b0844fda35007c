apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "evictd.fullname" . }}-config
  namespace: {{ include "evictd.namespace" . }}
  labels: {{- include "evictd.labels" (list .) | nindent 4 }}
data:
  config.yaml: |
    {{- include "evictd.settings" . | nindent 4 }}
