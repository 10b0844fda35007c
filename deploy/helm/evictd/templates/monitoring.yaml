{{- if .Values.podMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "evictd.name" . }}
  namespace: {{ include "evictd.namespace" . }}
  labels: {{- include "evictd.labels" (list . .Values.podMonitor.labels) | nindent 4 }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: evictd
      app.kubernetes.io/instance: {{ toYaml .Release.Name }}
  podMetricsEndpoints:
    - port: metrics
      path: /metrics
      {{- with .Values.podMonitor.interval }}
      interval: {{ . }}
      {{- end }}
      # The alerts and the dashboard go by the job evictd, and call a node by its instance.
      relabelings:
        - {action: replace, targetLabel: job, replacement: evictd}
        - {action: replace, targetLabel: instance, sourceLabels: [__meta_kubernetes_pod_node_name]}
{{- end }}
{{- if .Values.prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "evictd.name" . }}
  namespace: {{ include "evictd.namespace" . }}
  labels: {{- include "evictd.labels" (list . .Values.prometheusRule.labels) | nindent 4 }}
spec: {{- .Files.Get "files/alerts.yaml" | fromYaml | toYaml | nindent 2 }}
{{- end }}
{{- if .Values.dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "evictd.fullname" . }}-dashboard
  namespace: {{ .Values.dashboard.namespace | default .Release.Namespace | toYaml }}
  labels: {{- include "evictd.labels" (list . .Values.dashboard.labels) | nindent 4 }}
  {{- with .Values.dashboard.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
data: {{- dict "evictd.json" (.Files.Get "files/dashboard.json") | toYaml | nindent 2 }}
{{- end }}
