package kube

import (
	"iter"
	"path"
	"strings"

	"github.com/evictd/evictd/cgroups"
)

// parentPatterns match the common parent of a kubelet's pods beneath the node's cgroup: with the
// cgroupfs and the systemd driver, and each again with a --cgroup-root of one level.
var parentPatterns = []string{"kubepods", "kubepods.slice", "*/kubepods", "*.slice/*-kubepods.slice"}

func podParents(hierarchy cgroups.Hierarchy, nodeCgroup string) (parents []string) {
	literal := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`).Replace(nodeCgroup)
	for _, pattern := range parentPatterns {
		parents = append(parents, hierarchy.Glob(path.Join(literal, pattern))...)
	}
	return parents
}

// podCgroups returns where a pod's cgroup is if it is Guaranteed, Burstable or BestEffort.
func podCgroups(parent, id string) []string {
	stem, systemd := strings.CutSuffix(path.Base(parent), ".slice")
	if !systemd {
		return []string{path.Join(parent, "pod"+id), path.Join(parent, "burstable", "pod"+id), path.Join(parent, "besteffort", "pod"+id)}
	}
	// In a slice's name a dash stands for a level.
	leaf := "-pod" + strings.ReplaceAll(id, "-", "_") + ".slice"
	paths := []string{path.Join(parent, stem+leaf)}
	for _, class := range []string{"-burstable", "-besteffort"} {
		paths = append(paths, path.Join(parent, stem+class+".slice", stem+class+leaf))
	}
	return paths
}

// openPodCgroups yields each cgroup that a pod has, and the parent that it is under. The caller closes it.
func openPodCgroups(hierarchy cgroups.Hierarchy, parents []string, id string) iter.Seq2[*cgroups.Group, string] {
	return func(yield func(*cgroups.Group, string) bool) {
		if !kubeletIDs.MatchString(id) {
			return
		}
		for _, parent := range parents {
			for _, candidate := range podCgroups(parent, id) {
				if group, err := hierarchy.Open(candidate); err == nil && !yield(group, parent) {
					return
				}
			}
		}
	}
}

// openRunning returns a pod's cgroup and the parent that it is under, or nil if it has no process.
func openRunning(hierarchy cgroups.Hierarchy, parents []string, id string) (*cgroups.Group, string) {
	for group, parent := range openPodCgroups(hierarchy, parents, id) {
		if empty, err := group.Empty(); err == nil && !empty {
			return group, parent
		}
		group.Close()
	}
	return nil, ""
}
