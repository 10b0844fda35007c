{{/* Names reach the manifests through toYaml, which quotes one such as 123 or "no". */}}

{{- define "evictd.fullname" -}}
{{- .Values.fullnameOverride | default (ternary .Release.Name (print .Release.Name "-evictd") (contains "evictd" .Release.Name)) -}}
{{- end -}}

{{- define "evictd.name" -}}{{ include "evictd.fullname" . | toYaml }}{{- end -}}

{{- define "evictd.namespace" -}}{{ toYaml .Release.Namespace }}{{- end -}}

{{/* A selector cannot change. Under the name evictd it is the kustomization's, so that Helm can adopt that DaemonSet. */}}
{{- define "evictd.selector" -}}
app.kubernetes.io/name: evictd
{{- if ne (include "evictd.fullname" .) "evictd" }}
app.kubernetes.io/instance: {{ toYaml .Release.Name }}
{{- end }}
{{- end -}}

{{/* Takes the context, and further labels. The chart's own come first, as selectors rely on them. */}}
{{- define "evictd.labels" -}}
{{- $root := first . -}}
{{- $labels := dict "app.kubernetes.io/name" "evictd" -}}
{{- if not $root.Values.kustomization -}}
{{- $_ := set $labels "app.kubernetes.io/instance" $root.Release.Name -}}
{{- $_ = set $labels "app.kubernetes.io/managed-by" $root.Release.Service -}}
{{- end -}}
{{- range append (rest .) $root.Values.labels }}{{ $labels = merge $labels (. | default dict) }}{{ end -}}
{{- toYaml $labels -}}
{{- end -}}

{{- define "evictd.image" -}}
{{- with .Values.image -}}
{{- if .digest }}{{ print .repository "@" .digest | toYaml }}{{ else }}{{ print .repository ":" (.tag | default $.Chart.AppVersion | replace "+" "_") | toYaml }}{{ end -}}
{{- end -}}
{{- end -}}
