apiVersion: v1
kind: Namespace
metadata:
  name: evictd
  labels:
    # The agent needs the host's processes, cgroups and directories.
    pod-security.kubernetes.io/enforce: privileged
