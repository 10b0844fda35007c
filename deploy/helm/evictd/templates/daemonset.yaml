{{- $paths := (include "evictd.preset" . | fromYaml).paths -}}
{{- $port := int .Values.metrics.port -}}
{{- $exposed := or .Values.metrics.expose .Values.podMonitor.enabled -}}
{{- $probe := printf "%sport: %d" (ternary "" "host: 127.0.0.1, " $exposed) $port -}}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ include "evictd.name" . }}
  namespace: {{ include "evictd.namespace" . }}
  labels: {{- include "evictd.labels" (list .) | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "evictd.selector" . | nindent 6 }}
  updateStrategy:
    rollingUpdate:
      # No surge: two agents cannot share a node.
      maxUnavailable: {{ toYaml .Values.maxUnavailable }}
  template:
    metadata:
      labels: {{- include "evictd.labels" (list . .Values.podLabels) | nindent 8 }}
      {{- if not .Values.kustomization }}
      annotations: {{- merge (dict "checksum/settings" (include "evictd.settings" . | sha256sum)) (.Values.podAnnotations | default dict) | toYaml | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "evictd.name" . }}
      {{- range $field := list "priorityClassName" "imagePullSecrets" "nodeSelector" "affinity" "tolerations" }}
      {{- with get $.Values $field }}
      {{- dict $field . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      # To signal the pods' processes, see who writes, and reach the host's directories through PID 1.
      hostPID: true
      # To start while the pod network is down.
      hostNetwork: true
      enableServiceLinks: false
      {{- if .Values.dryRun }}
      # A dry run changes no taint, so it would never lift those of the enforcing agent before it.
      initContainers:
        - name: untaint
          image: {{ include "evictd.image" . }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [untaint, $(NODE_NAME)]
          env:
            - {name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
            {{- with .Values.extraEnv }}{{ toYaml . | nindent 12 }}{{ end }}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
          resources: {{- toYaml .Values.resources | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
      {{- end }}
      containers:
        - name: evictd
          image: {{ include "evictd.image" . }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - --config=/etc/evictd/config.yaml
            - --runtime=kubernetes
            - --hostname-override=$(NODE_NAME)
            - --daemonset={{ .Release.Namespace }}/{{ include "evictd.fullname" . }}
            {{- if .Values.dryRun }}
            - --dry-run
            {{- end }}
            {{- if $exposed }}
            # The brackets serve for an address of either family.
            - --listen=[$(NODE_IP)]:{{ $port }}
            {{- else if ne $port 10290 }}
            - --listen=127.0.0.1:{{ $port }}
            {{- end }}
            {{- with .Values.extraArgs }}{{ toYaml . | nindent 12 }}{{ end }}
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
            {{- if $exposed }}
            - {name: NODE_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
            {{- end }}
            {{- with .Values.extraEnv }}{{ toYaml . | nindent 12 }}{{ end }}
          {{- if $exposed }}
          ports:
            - {name: metrics, containerPort: {{ $port }}}
          {{- end }}
          securityContext:
            # On cgroup v2, nothing less keeps a container in the host's cgroup namespace.
            privileged: true
            readOnlyRootFilesystem: true
          resources: {{- toYaml .Values.resources | nindent 12 }}
          startupProbe:
            httpGet: { {{- $probe }}, path: /healthz}
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 120
          readinessProbe:
            httpGet: { {{- $probe }}, path: /readyz}
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            httpGet: { {{- $probe }}, path: /healthz}
            timeoutSeconds: 10
          terminationMessagePolicy: FallbackToLogsOnError
          # Each host path has the same name inside, as the runtime reports the host's paths.
          # Propagation shows new volumes, and lets go of those that the host unmounts.
          volumeMounts:
            - {name: config, mountPath: /etc/evictd, readOnly: true}
            - {name: state, mountPath: /var/lib/evictd}
            - {name: run, mountPath: /run/evictd}
            - {name: cgroups, mountPath: /sys/fs/cgroup}
            - {name: kubelet, mountPath: {{ quote $paths.kubeletRoot }}, readOnly: true, mountPropagation: HostToContainer}
            - {name: logs, mountPath: {{ quote $paths.podLogs }}, readOnly: true}
            # Writable for the reserve file, should it be on a disk of its own.
            - {name: runtime-root, mountPath: {{ quote $paths.runtimeRoot }}, mountPropagation: HostToContainer}
            - {name: runtime-socket, mountPath: {{ dir $paths.runtimeSocket | quote }}, readOnly: true, mountPropagation: HostToContainer}
            {{- with .Values.extraVolumeMounts }}{{ toYaml . | nindent 12 }}{{ end }}
      volumes:
        - {name: config, configMap: {name: {{ include "evictd.fullname" . }}-config}}
        - {name: state, hostPath: {path: /var/lib/evictd, type: DirectoryOrCreate}}
        # The marks of frozen pods outlast the container, so that the next one thaws them.
        - {name: run, hostPath: {path: /run/evictd, type: DirectoryOrCreate}}
        - {name: cgroups, hostPath: {path: /sys/fs/cgroup, type: Directory}}
        - {name: kubelet, hostPath: {path: {{ quote $paths.kubeletRoot }}, type: Directory}}
        - {name: logs, hostPath: {path: {{ quote $paths.podLogs }}, type: Directory}}
        - {name: runtime-root, hostPath: {path: {{ quote $paths.runtimeRoot }}, type: Directory}}
        # The directory, as the runtime makes a new socket when it restarts.
        - {name: runtime-socket, hostPath: {path: {{ dir $paths.runtimeSocket | quote }}, type: Directory}}
        {{- with .Values.extraVolumes }}{{ toYaml . | nindent 8 }}{{ end }}
