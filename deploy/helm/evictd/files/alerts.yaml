# Prometheus alert rules for agents that are scraped as the job "evictd".
groups:
  - name: evictd
    rules:
      - alert: EvictdDown
        expr: up{job="evictd"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: 'evictd on {{ $labels.instance }} does not answer, so the node may be unguarded.'

      - alert: EvictdNotScraped
        expr: absent(up{job="evictd"})
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: 'Prometheus has no target in the job "evictd".'

      - alert: EvictdSourceDown
        expr: evictd_source_up == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.source }} fails for evictd on {{ $labels.instance }}. "evictd status" has the error.'

      - alert: EvictdReloadRefused
        expr: evictd_config_last_reload_successful == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: 'evictd on {{ $labels.instance }} refused its settings, and would not start with them. "evictd status" says why.'

      # A condition outlasts its cause by the transition period, 5 minutes by default.
      - alert: EvictdPressureLasts
        expr: evictd_condition == 1
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: '{{ $labels.instance }} has had {{ $labels.condition }} for 15 minutes. "evictd status" says what blocks recovery.'

      # The codes that are left out pass by themselves. A change among the others must not restart the wait.
      - alert: EvictdEvictingNobody
        expr: max without (code) (evictd_evicting_nobody{code!~"already-leaving|backoff|owner-backoff"}) == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: >-
            {{ $labels.instance }} is past its {{ $labels.kind }} threshold on {{ $labels.signal }}, and no eviction would help.
            {{ with printf "evictd_cause_gained{instance=%q, signal=%q, kind=%q}" $labels.instance $labels.signal $labels.kind | query }}{{ with first . -}}
            The {{ .Labels.cause_kind }} {{ .Labels.cause }} has gained {{ humanize1024 .Value }}{{ with .Labels.path }} in {{ . }}{{ end }}.
            {{- end }}{{ else }}"evictd status" names the cause.{{ end }}

      # One burst gives a short forecast too, so the trend has to last.
      - alert: EvictdThresholdAhead
        expr: evictd_threshold_forecast_seconds{kind="hard"} < 3600
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: 'At this rate {{ $labels.signal }} on {{ $labels.instance }} meets its hard threshold in {{ $value | humanizeDuration }}.'

      - alert: EvictdEvicted
        expr: increase(evictd_evictions_total{signal!="manual"}[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: 'evictd on {{ $labels.instance }} evicted for {{ $labels.signal }}. "evictd history" says whom and why.'

      - alert: EvictdVictimSurvived
        expr: increase(evictd_eviction_survivors_total[30m]) > 0
        labels: {severity: critical}
        annotations:
          summary: 'A victim on {{ $labels.instance }} outlived SIGKILL. The log of evictd has the states of its processes.'

      # This counts kills at a pod's own memory limit too, which no threshold prevents.
      - alert: EvictdOOMKill
        expr: increase(evictd_oom_kills_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: 'The kernel killed a process on {{ $labels.instance }} for memory. Unless that was at its own limit, raise the threshold.'

      - alert: EvictdProtectedPodOverLimit
        expr: evictd_pods_over_limit > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: 'A critical or protected pod on {{ $labels.instance }} is over its storage limit, and will not be evicted.'

      - alert: EvictdHookFailed
        expr: increase(evictd_hook_failures_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: 'The hook {{ $labels.hook }} of evictd on {{ $labels.instance }} failed. The log has the error.'

      # A single refusal is normal, as when a container takes an image just before its removal.
      - alert: EvictdCollectionFails
        expr: increase(evictd_removal_failures_total[1h]) > 3
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.action }} keeps failing on {{ $labels.instance }}. "evictd gc" shows the errors.'
