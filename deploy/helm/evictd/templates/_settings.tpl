{{/* The preset, with the values laid over it. */}}
{{- define "evictd.preset" -}}
{{- $presets := .Files.Get "files/presets.yaml" | fromYaml -}}
{{- $preset := mergeOverwrite $presets.default (get $presets (.Values.preset | default "") | default dict) -}}
{{- range $name, $path := .Values.paths }}{{ if $path }}{{ $_ := set $preset.paths $name (trimPrefix "unix://" $path | clean) }}{{ end }}{{ end -}}
{{- range list "priorityQuota" "securityContextConstraints" }}{{ $_ := set $preset . (or (get $preset .) (get $.Values .)) }}{{ end -}}
{{- toYaml $preset -}}
{{- end -}}

{{/* The agent's config.yaml. Unlike printing, toYaml keeps a large number whole. */}}
{{- define "evictd.settings" -}}
{{- $preset := include "evictd.preset" . | fromYaml -}}
{{- $usual := (.Files.Get "files/presets.yaml" | fromYaml).default.paths -}}
{{- $settings := $preset.settings -}}
{{- if ne $preset.paths.kubeletRoot $usual.kubeletRoot }}{{ $_ := set $settings "rootDir" $preset.paths.kubeletRoot }}{{ end -}}
{{- if ne $preset.paths.runtimeSocket $usual.runtimeSocket }}{{ $_ := set $settings "containerRuntimeEndpoint" (print "unix://" $preset.paths.runtimeSocket) }}{{ end -}}
{{- $instead := dict
  "dryRun" "set dryRun at the top level"
  "rootDir" "set paths.kubeletRoot, which is mounted too"
  "containerRuntimeEndpoint" "set paths.runtimeSocket, which is mounted too"
  "listen" "set metrics.port or metrics.expose, which the probes follow"
  "runtime" "it is kubernetes"
  "hostnameOverride" "it is the name of the pod's node"
  "daemonSet" "it is the release's"
  "stateDir" "it is /var/lib/evictd, which is mounted"
  "runDir" "it is /run/evictd, which is mounted"
  "socket" "it is in /run/evictd, where the commands look for it" -}}
{{- range $name, $value := .Values.settings -}}
{{- with get $instead $name }}{{ fail (printf "settings.%s is the chart's to set: %s" $name .) }}{{ end -}}
{{- /* Helm leaves a null in place where it has no default to remove. */ -}}
{{- if kindIs "map" $value }}{{ range $key, $entry := $value }}{{ if kindIs "invalid" $entry }}{{ $value = omit $value $key }}{{ end }}{{ end }}{{ end -}}
{{- if not (kindIs "invalid" $value) }}{{ $_ := set $settings $name $value }}{{ end -}}
{{- end -}}
apiVersion: evictd/v1
kind: EvictdConfiguration
{{- with $settings }}
{{ toYaml . }}
{{- end }}
{{- end -}}
