# Made from deploy/helm/evictd/values.yaml by "make manifests".
apiVersion: evictd/v1
kind: EvictdConfiguration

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
