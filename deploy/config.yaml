# Settings for evictd. The values that are not commented out are the defaults.
# "evictd init" proposes a file for this host. See what is in effect with:
#   evictd check --config /etc/evictd/config.yaml --config-dir /etc/evictd/conf.d
apiVersion: evictd/v1
kind: EvictdConfiguration

# Hard thresholds evict at once. A value is a quantity (500Mi), a percentage
# (10%) or a percentage with a cap (10%:20Gi). 0% turns a threshold off, and a
# signal that is not listed keeps its default.
evictionHard:
  memory.available: 100Mi
  # nodefs.available: 10%
  # nodefs.inodesFree: 5%
  # Until you set these two, they give way to what you set for nodefs wherever
  # both are on one device.
  # imagefs.available: 15%
  # imagefs.inodesFree: 5%
  # Off by default:
  # pid.available: 10%
  # memory.stall: 40%

# Soft thresholds evict after being met for their grace period, which is required.
# evictionSoft:
#   memory.available: 1Gi
# evictionSoftGracePeriod:
#   memory.available: 1m30s

# Once a threshold has tripped, reclaim this much beyond it.
# evictionMinimumReclaim:
#   nodefs.available: 2Gi

# The most seconds that a pod gets to stop under a soft threshold. -1 gives each
# pod its own grace period.
evictionMaxPodGracePeriod: 30

# How long a condition such as DiskPressure outlasts its cause.
evictionPressureTransitionPeriod: 5m

# Clear a condition sooner, once its signals have recovered far for this long. Off by default.
# evictionPressureRecoveryPeriod: 30s

# When a pod grows out of memory or disk, kill only one process if that is enough. "all" includes protected pods.
# singleProcessKill: evictable

# Evict a pod that passes its own ephemeral-storage limit.
localStorageCapacityIsolation: true

# "available" counts cache that the kernel can drop as free. "workingSet" is the
# kubelet's formula.
memoryAccounting: available

# Add free swap on disks to memory.available, and a pod's swap to its usage.
countSwap: false

# Each further filesystem adds the signals NAME.available and NAME.inodesFree.
# filesystems:
#   data: /srv/data

# "local" pods are started by "evictd run". Add "systemd" to use systemdPods.
runtime: [local]

# For containers, by name or label. A reload applies them to those that run.
# containerRules:
#   - name: "postgres*"
#     protected: true
#   - label: com.docker.compose.project=shop
#     priority: 100
#     restart: true

# These two delete for good, so they are off by default. Under disk pressure, cut
# containers' logs to their last lines:
# trimContainerLogs: 10Mi
# Keep only the newest images of each repository that was built here:
# keepLocalImageVersions: 2

# The units and cgroups that may be evicted. No others are.
# systemdPods:
#   - unit: build@*.service
#     priority: -10
#     requests: {memory: 2Gi, ephemeral-storage: 10Gi}
#     gracePeriod: 30s
#     charge: [/var/lib/build/%i]
#   - cgroup: /batch.slice/*

# Bounds on each container of a new pod. A rule is for a namespace, for a user's
# local pods, or with neither for every pod. A maximum demands a limit, and "docker run" is
# given no default.
# limitRanges:
#   - user: "*"
#     min: {memory: 16Mi}
#     defaultRequest: {memory: 256Mi}
#     defaultLimit: {memory: 1Gi, ephemeral-storage: 5Gi}
#     max: {memory: 8Gi}
#   - namespace: docker
#     allowedHostPorts: [443, 8000-8999]

# What each namespace or user may request in all. The first quota that matches counts.
# quotas:
#   - user: root
#   - user: "*"
#     pods: 20
#     memory: 16Gi
#     ephemeral-storage: 100Gi
#   - namespace: docker
#     pods: 50
#     hostPorts: 10

# How long quota is kept for a pod that is admitted and has not started.
quotaReservationPeriod: 30s

# The longest that a job of "evictd run --wait" is paused so that older ones can finish. 0s pauses none.
maxPause: 10m

# What a job of "evictd run --cleanup" may write.
cleanupAllowance: 16Mi

# Commands and webhooks that get events as JSON, or that make room before an eviction.
# hooks:
#   - name: chat
#     when: [condition, eviction]
#     url: https://chat.example/hooks/T000
#   - name: prune-cache
#     reclaims: [nodefs.available]
#     command: [/usr/local/bin/prune-cache, --older-than, 1h]
#     timeout: 30s
#   - name: dump
#     when: before-eviction
#     command: [/usr/local/bin/dump-heap]
#     timeout: 1m

# The cgroup that stands for the node. Its limits bound memory and PIDs.
nodeCgroup: /

# The defaults for root. The filesystem of rootDir is nodefs.
# stateDir: /var/lib/evictd
# rootDir: /var/lib/evictd
# runDir: /run/evictd
# socket: /run/evictd/evictd.sock

# Health and metrics. "" turns the listener off.
listen: 127.0.0.1:10290

# Decide, record and report, but stop, remove and refuse nothing.
dryRun: false

logFormat: text # or json
logLevel: info # debug, info, warn or error
