# What each distribution needs, from its documentation and source. None has been tested on the
# distribution itself. A preset is laid over "default", and the chart's values over both.
default:
  paths:
    kubeletRoot: /var/lib/kubelet
    podLogs: /var/log/pods
    runtimeRoot: /var/lib/containerd
    runtimeSocket: /run/containerd/containerd.sock
  settings: {}

# The containerd template of nodeadm, in awslabs/amazon-eks-ami, has the usual paths.
eks:
  settings: {autoscalerTaints: true}

# Kubernetes' own scripts for GCE have the usual paths. Outside kube-system the priority class needs a quota.
gke:
  settings: {autoscalerTaints: true}
  priorityQuota: true

# The kubelet's unit in Azure/AgentBaker has the usual paths.
aks:
  settings: {autoscalerTaints: true}

# From pkg/agent/config in k3s-io/k3s, for the default --data-dir.
k3s:
  paths:
    runtimeRoot: /var/lib/rancher/k3s/agent/containerd
    runtimeSocket: /run/k3s/containerd/containerd.sock

# From the pages on logging and CLI tools of docs.rke2.io. The socket is k3s's.
rke2:
  paths:
    runtimeRoot: /var/lib/rancher/rke2/agent/containerd
    runtimeSocket: /run/k3s/containerd/containerd.sock

# From the pages on directories and the runtime of docs.k0sproject.io.
k0s:
  paths:
    kubeletRoot: /var/lib/k0s/kubelet
    runtimeRoot: /var/lib/k0s/containerd
    runtimeSocket: /run/k0s/containerd.sock

# From microk8s-resources/default-args in canonical/microk8s.
microk8s:
  paths:
    kubeletRoot: /var/snap/microk8s/common/var/lib/kubelet
    runtimeRoot: /var/snap/microk8s/common/var/lib/containerd
    runtimeSocket: /var/snap/microk8s/common/run/containerd.sock

# From the kubelet's unit in openshift/machine-config-operator, and the default store of CRI-O.
openshift:
  paths:
    runtimeRoot: /var/lib/containers/storage
    runtimeSocket: /var/run/crio/crio.sock
  settings: {autoscalerTaints: true}
  securityContextConstraints: true
