package container

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/evictd/evictd/cgroups"
	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/stats"
)

// heldPod is a pod as one list described it, and never changes.
type heldPod struct {
	entry runtime.Entry
	// fault is why the pod is protected whatever its labels say.
	fault error
}

// UIDOf differs for each run of a container, since one that is restarted keeps its ID.
func UIDOf(found Found) string { return fmt.Sprintf("%s-%x", found.ID, found.Started.UnixMilli()) }

// hold makes the store agree with a list. It and the methods below need t.mu held.
func (t *Tracker) hold(pods []Found) {
	settings, listed := t.env.Settings(), make(map[string]bool, len(pods))
	for _, found := range pods {
		uid := UIDOf(found)
		before := cmp.Or(t.held[uid], &heldPod{})
		groups := t.open(found.Cgroups, before.entry.Target.Cgroups)
		if len(groups) == 0 && !found.Restarts {
			continue
		}
		p := t.describe(found, groups, settings)
		if listed[uid], t.held[uid] = true, p; !p.entry.Same(before.entry) {
			t.env.Put(p.entry)
		}
		for _, group := range before.entry.Target.Cgroups {
			if !slices.Contains(groups, group) {
				group.Close()
			}
		}
	}
	for uid := range t.held {
		if !listed[uid] {
			t.release(uid)
		}
	}
}

// open returns the groups that have a process, keeping those that are held already.
func (t *Tracker) open(paths []string, held cgroups.Set) (groups cgroups.Set) {
	for _, path := range paths {
		i := slices.IndexFunc(held, func(g *cgroups.Group) bool { return g.Path() == path })
		if i >= 0 {
			if empty, _ := held[i].Empty(); !empty {
				groups = append(groups, held[i])
			}
			continue
		}
		group, err := t.env.Hierarchy.Open(path)
		if err != nil {
			continue // Its container has ended.
		}
		if empty, _ := group.Empty(); empty {
			group.Close()
			continue
		}
		groups = append(groups, group)
	}
	return groups
}

func (t *Tracker) describe(found Found, groups cgroups.Set, settings *runtime.Settings) *heldPod {
	vital := slices.ContainsFunc(groups, (*cgroups.Group).HoldsVitalProcess)
	found.Protected = found.Protected || vital
	treatment, fault := TreatmentOf(settings, found)
	described := treatment.Pod
	if vital {
		fault = errors.New("it holds PID 1 or the agent")
	}
	described.UID, described.Runtime = UIDOf(found), t.env.Instance.Name
	handle := runtime.Handle{
		ID: found.ID, Started: found.Started, Disposable: treatment.Disposable, AutoRemove: found.AutoRemove,
		BuildStep: found.BuildStep, Paths: found.Paths, Restart: treatment.Restart && found.Startable,
	}
	// Before the kill, a daemon can still show whether somebody else is stopping the pod.
	found.Supervised = found.Supervised || handle.Restart
	directories := slices.Clone(found.Directories)
	for i := range directories {
		directories[i].Kept = directories[i].Kept || !handle.Disposable
	}
	return &heldPod{fault: fault, entry: runtime.Entry{
		Pod: described, Started: found.Started.UTC(), Handle: handle, Supervised: found.Supervised, Recheck: found.Recheck, Logs: found.Logs, Images: found.Images,
		Pausable: treatment.Pausable, RestartsInPlace: found.Restarts,
		// A container's tmpfs mounts go when it stops.
		Target: stats.Target{
			UID: described.UID, Lineage: found.ID, Started: found.Started, Cgroups: groups, Directories: directories,
			OutsideAllocatable: true, ScratchInMemory: true,
		},
	}}
}

// releaseEnded needs no daemon to tell that a pod has no process left.
func (t *Tracker) releaseEnded(uid string) {
	if p := t.held[uid]; p != nil {
		if empty, _ := p.entry.Target.Cgroups.Empty(); empty || len(p.entry.Target.Cgroups) == 0 {
			t.release(uid)
		}
	}
}

func (t *Tracker) release(uid string) {
	t.ended.note(t.held[uid].entry.Pod.Ref, t.held[uid].entry.Handle.Started, false)
	t.env.Pods.Delete(uid)
	for _, group := range t.held[uid].entry.Target.Cgroups {
		group.Close()
	}
	delete(t.held, uid)
}
