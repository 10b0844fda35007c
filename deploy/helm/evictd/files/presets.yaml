# What each distribution needs, from its documentation and source. None has been tested on the
# distribution itself. A preset is laid over "default", and the chart's values over both.
default:
  paths:
    kubeletRoot: /var/lib/kubelet
    podLogs: /var/log/pods
    runtimeRoot: /var/lib/containerd
    runtimeSocket: /run/containerd/containerd.sock
  settings: {}

eks:
  settings: {autoscalerTaints: true}

gke:
  settings: {autoscalerTaints: true}
  priorityQuota: true

aks:
  settings: {autoscalerTaints: true}

k3s:
  paths:
    runtimeRoot: /var/lib/rancher/k3s/agent/containerd
    runtimeSocket: /run/k3s/containerd/containerd.sock

rke2:
  paths:
    runtimeRoot: /var/lib/rancher/rke2/agent/containerd
    runtimeSocket: /run/k3s/containerd/containerd.sock

k0s:
  paths:
    kubeletRoot: /var/lib/k0s/kubelet
    runtimeRoot: /var/lib/k0s/containerd
    runtimeSocket: /run/k0s/containerd.sock

microk8s:
  paths:
    kubeletRoot: /var/snap/microk8s/common/var/lib/kubelet
    runtimeRoot: /var/snap/microk8s/common/var/lib/containerd
    runtimeSocket: /var/snap/microk8s/common/run/containerd.sock

openshift:
  paths:
    runtimeRoot: /var/lib/containers/storage
    runtimeSocket: /var/run/crio/crio.sock
  settings: {autoscalerTaints: true}
  securityContextConstraints: true
