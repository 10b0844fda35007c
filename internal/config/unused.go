package config

import (
	"slices"
	"strings"

	"github.com/evictd/evictd/internal/runtime/cri"
	"github.com/evictd/evictd/internal/runtime/docker"
	"github.com/evictd/evictd/internal/runtime/kube"
	"github.com/evictd/evictd/internal/runtime/runc"
)

// periodicFields steer the collection that, on a Kubernetes node, is the kubelet's.
var periodicFields = []string{
	"imageGCHighThresholdPercent", "imageGCLowThresholdPercent", "imageMaximumGCAge",
	"containerMinimumGCAge", "maxDeadContainers", "maxDeadContainersPerContainer", "containerGCPeriod",
}

// runtimesNeeded returns the runtimes of which a setting needs one, or nil if it serves all.
func runtimesNeeded(field string) []string {
	switch field {
	case fieldCRIEndpoint, "imageServiceEndpoint":
		return []string{cri.Name, kube.Name}
	case "nriGate", "nriEndpoint":
		return []string{cri.Name}
	case "dockerEndpoints", "collectLocalImages", "collectBuildCache":
		return []string{docker.Name}
	case "runcRoots":
		return []string{runc.Name}
	case "kubeconfig", "daemonSet", "memoryTaintEffect", "protectingNamespaces":
		return []string{kube.Name}
	case "keepImages", "imageMinimumGCAge", "imageGCPeriod":
		return []string{cri.Name, docker.Name, kube.Name}
	}
	if field == "disposableContainers" || slices.Contains(periodicFields, field) {
		return []string{cri.Name, docker.Name, runc.Name}
	}
	return nil
}

func (l *loader) warnOfUnusedSettings() {
	for _, f := range l.fields {
		needed, set := runtimesNeeded(f.name), l.given[f.name]
		if needed == nil || l.Uses(needed...) || set.origin == originDefault {
			continue
		}
		// A generated file spells out the defaults, and the kubelet's own is not written for evictd.
		isDefault := f.store.show() == f.initial || set.node.Text != "" && set.node.Text == f.initial
		switch {
		case isDefault, l.kubelet && f.kubelet && set.origin != originFlag:
		case l.Uses(kube.Name) && slices.Contains(periodicFields, f.name):
			l.warn("%v", set.node.Errorf("has no effect, as periodic collection is left to the kubelet"))
		default:
			l.warn("%v", set.node.Errorf("has no effect without --runtime=%s", strings.Join(needed, " or ")))
		}
	}
}
