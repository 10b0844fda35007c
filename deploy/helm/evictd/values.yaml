# Decide and report, but evict nobody and taint nothing. "evictd cluster history" shows what would
# have happened. Set it to false to enforce.
dryRun: true

# The paths and needs of a distribution: eks, gke, aks, k3s, rke2, k0s, microk8s or openshift.
# None has been tested on its distribution. See files/presets.yaml. Without one, the paths are kubeadm's.
preset: ""

# Directories of the host. One that is empty is the preset's.
paths:
  kubeletRoot: ""
  podLogs: ""
  runtimeRoot: ""
  # Its directory is mounted, so it cannot lie directly in /run or /var/run.
  runtimeSocket: ""

image:
  repository: localhost/evictd
  # Empty means the chart's app version.
  tag: ""
  # sha256:..., which takes the place of the tag.
  digest: ""
  pullPolicy: IfNotPresent
# Such as [{name: registry}].
imagePullSecrets: []

# The agent's settings, as in docs/configuration.md. Null removes one of these.
settings:
  # Each threshold is the kubelet's on that node plus this much, and the kubelet's stays as the
  # backstop. An entry in evictionHard replaces the sum.
  kubeletLead:
    memory.available: 200Mi
    nodefs.available: 2%
    nodefs.inodesFree: 2%
    imagefs.available: 2%
    imagefs.inodesFree: 2%
    pid.available: 5%
  evictionMinimumReclaim:
    memory.available: 100Mi
    nodefs.available: 1%
    imagefs.available: 1%
  # The taints go this soon after a spike. Each relapse doubles it, up to the transition period.
  evictionPressureRecoveryPeriod: 10s
  # A pod that runs out of memory, or fills a volume, loses only the process that grows, if that is enough.
  singleProcessKill: evictable
  # A victim stays as Failed and Evicted, like the kubelet's. The other choice is delete.
  evictedPods: keep
  # For "evictd cluster history": a dry run reports, and the newest records stay for a week.
  reportDryRun: true
  eventRetention: 168h

# Health and metrics, on the host's network.
metrics:
  port: 10290
  # Listen on the node's address, and not on loopback. There is no authentication.
  # A PodMonitor turns this on.
  expose: false

# These two need the Prometheus Operator. Their labels are those by which your Prometheus selects.
podMonitor:
  enabled: false
  labels: {}
  interval: 30s
prometheusRule:
  enabled: false
  labels: {}

# A ConfigMap for Grafana's sidecar.
dashboard:
  enabled: false
  # Empty means the release's.
  namespace: ""
  labels:
    grafana_dashboard: "1"
  annotations: {}

# Confines each agent to its own node. It needs Kubernetes 1.32.
admissionPolicy:
  enabled: true
  # Its second part, for the Eviction API, is matched against each pod of a namespace.
  evictions: true

# After an uninstall, a Job removes the agents' taints and conditions from every node.
cleanup:
  enabled: true
  # Keep it below Helm's --timeout.
  deadlineSeconds: 240

priorityClassName: system-node-critical
# A ResourceQuota that lets the namespace use that class. The preset gke turns this on.
priorityQuota: false
# Lets the agent use OpenShift's SecurityContextConstraints "privileged". The preset openshift turns this on.
securityContextConstraints: false

# No limits: the agent must not be throttled or killed when the node needs it.
# Where the processors are often all taken, request 200m or more, or a fast leak may win the race.
resources:
  requests:
    cpu: 50m
    memory: 64Mi
nodeSelector:
  kubernetes.io/os: linux
affinity: {}
tolerations:
  - operator: Exists
# How many agents an update stops at a time.
maxUnavailable: 10%

# The name of the objects. Empty means the release's, with -evictd added if it lacks the word.
fullnameOverride: ""
# For every object, and the pods.
labels: {}
podLabels: {}
podAnnotations: {}

extraArgs: []
extraEnv: []
# A host path must have the same name inside the pod.
extraVolumes: []
extraVolumeMounts: []
