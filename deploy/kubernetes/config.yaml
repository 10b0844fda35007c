# Made from deploy/helm/evictd/values.yaml by "make manifests".
apiVersion: evictd/v1
kind: EvictdConfiguration

# Each is above the kubelet's default, which stays as the backstop. The agent's log warns where
# a node's kubelet would act first.
evictionHard:
  memory.available: 300Mi
  nodefs.available: 12%
  nodefs.inodesFree: 7%
  imagefs.available: 17%
  imagefs.inodesFree: 7%
  pid.available: 5%
evictionMinimumReclaim:
  memory.available: 100Mi
  nodefs.available: 1%
  imagefs.available: 1%
# The taints go this soon after a spike. Each relapse doubles it, up to the transition period.
evictionPressureRecoveryPeriod: 10s
# For "evictd cluster history": a dry run reports, and the newest records stay for a week.
reportDryRun: true
eventRetention: 168h
