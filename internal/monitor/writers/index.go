package writers

import (
	"path"
	"strings"

	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/pod"
)

// maxCgroups bounds the cgroups that are remembered after their containers have ended.
const maxCgroups = 8192

// owner is a pod, with what its runs have in common.
type owner struct {
	pod.Ref
	lineage string
}

// podIndex finds a writer's pod. It never changes.
type podIndex struct {
	revision uint64
	byCgroup map[string]owner
	// byName has the UIDs under the names that homes have as their owners.
	byName map[string]string
	// restarting has the containers that are between two runs, and so have no cgroup.
	restarting []owner
}

// index covers the pods of the store, and those that have just left it.
func (w *Writers) index() podIndex {
	w.mu.Lock()
	defer w.mu.Unlock()
	if revision := w.pods.Revision(); revision != w.indexed.revision {
		w.indexed = newPodIndex(append(w.pods.Departed(), w.pods.List()...), w.indexed)
		w.indexed.revision = revision
	}
	return w.indexed
}

// newPodIndex keeps the cgroups that a pod had before, as a CRI sandbox gets another for each run of a container.
func newPodIndex(entries []runtime.Entry, before podIndex) podIndex {
	index, listed := podIndex{byCgroup: map[string]owner{}, byName: map[string]string{}}, map[string]bool{}
	for _, entry := range entries {
		found := owner{entry.Pod.Ref, entry.Target.Lineage}
		listed[found.UID], index.byName[found.String()] = true, found.UID
		for _, group := range entry.Target.Cgroups {
			index.byCgroup[group.Path()] = found
		}
		if len(entry.Target.Cgroups) == 0 && found.lineage != "" {
			index.restarting = append(index.restarting, found)
		}
	}
	for cgroup, found := range before.byCgroup {
		if _, taken := index.byCgroup[cgroup]; !taken && listed[found.UID] && len(index.byCgroup) < maxCgroups {
			index.byCgroup[cgroup] = found
		}
	}
	return index
}

// ownerOf returns the pod that a cgroup is, or lies within.
func (p podIndex) ownerOf(cgroup string) (owner, bool) {
	for within := cgroup; len(within) > 1; within = path.Dir(within) {
		if found, ok := p.byCgroup[within]; ok {
			return found, true
		}
	}
	// Every daemon names a container's cgroup for its ID, which is its lineage.
	for _, found := range p.restarting {
		if strings.Contains(cgroup, found.lineage) {
			return found, true
		}
	}
	return owner{}, false
}
