package queue

import (
	"maps"
	"slices"
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/admit/queue/plan"
	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/pod"
	"github.com/evictd/evictd/stats"
)

// storageAge is the age at which a job's directories are measured again, for a waiter's storage request.
const storageAge = 5 * time.Second

// role is what the queue has been told of a pod.
type role string

const (
	roleJob     role = "job"
	roleCleanup role = "cleanup"
	// roleLingering has only what its command left behind, such as a build daemon, and claims no room.
	roleLingering role = "lingering"
)

// member is a local or pausable pod.
type member struct {
	plan.Pod
	entry runtime.Entry
	Role  role
	// keys are those of a job's peaks, and allowance is what a clean-up job may write.
	keys      []string
	allowance int64
	// parent is the UID of the job that started this one, if one did.
	parent string
	// savedPeak is the peak that the file has.
	savedPeak int64
	// condemned means that the queue has asked for its eviction.
	condemned bool
	// stopReclaim is set while its memory is being moved to swap.
	stopReclaim func()
}

// syncMembers follows the store. It and the methods below need q.mu held.
func (q *Queue) syncMembers() {
	revision := q.Pods.Revision()
	if revision == q.revision && revision != 0 {
		return
	}
	q.revision = revision
	listed := map[string]bool{}
	for _, entry := range q.Pods.List() {
		if entry.User != nil || entry.Pausable && entry.Pod.Evictable() {
			listed[entry.Pod.UID] = true
			q.enrol(entry)
		}
	}
	for uid, m := range q.members {
		if !listed[uid] {
			q.retire(m)
			delete(q.members, uid)
		}
	}
}

func (q *Queue) enrol(entry runtime.Entry) *member {
	m := q.members[entry.Pod.UID]
	if m == nil {
		m = &member{Pod: plan.Pod{UID: entry.Pod.UID, Started: stats.Now().Add(-time.Since(entry.Started))}}
		q.members[m.UID] = m
	}
	m.entry, m.Priority = entry, entry.Pod.Priority
	switch {
	case m.Role == roleJob:
		m.Kind = plan.Job
	case entry.Pausable:
		m.Kind = plan.Pausable
	default:
		m.Kind, m.Size = plan.Other, entry.Pod.Requests.Memory
	}
	return m
}

// retire learns a job's peak once its command has ended.
func (q *Queue) retire(m *member) {
	q.unpause(m)
	if peak := m.Memory.Peak; m.Role == roleJob {
		// It was cut short, so it needs more than it showed.
		if record, evicted := q.Evictor.EvictionOf(m.UID); m.condemned || evicted && record.Signal.Resource() == eviction.Memory {
			peak += peak / 2
		}
		q.peaks.add(m.keys, max(peak, leastPeak), time.Now().UTC())
		q.Monitor.RefreshDue.Send()
	}
	q.dirty = q.dirty || m.Role != ""
}

// watched returns the members that must be looked at even if nobody waits.
func (q *Queue) watched() []*member {
	return slices.DeleteFunc(slices.Collect(maps.Values(q.members)), func(m *member) bool { return m.Kind == plan.Other && m.Role != roleCleanup })
}

// sample reads the watched members and, if anybody waits, the others that have a request.
func (q *Queue) sample(watched []*member) (pods []*plan.Pod) {
	members := watched
	if len(q.tickets) > 0 {
		members = slices.DeleteFunc(slices.Collect(maps.Values(q.members)), func(m *member) bool {
			return m.Role == roleLingering || m.Kind == plan.Other && m.entry.Pod.Requests == pod.Resources{}
		})
	}
	leaving := q.Evictor.Leaving()
	for _, m := range members {
		var resident, swapped int64
		for _, group := range m.entry.Target.Cgroups {
			memory, _ := group.Memory() // One that has gone holds nothing.
			swap, _ := group.Swap()
			resident, swapped = resident+max(memory.Unreclaimable()-group.UnsortedKernelMemory(), 0), swapped+swap
		}
		m.Sample(q.node.Now, resident, swapped)
		m.Leaving = m.condemned || m.entry.Pod.Terminating || slices.ContainsFunc(leaving, func(ref pod.Ref) bool { return ref.UID == m.UID })
		// The file is for a restart, which need not know the peak to the byte.
		q.dirty = q.dirty || m.Role == roleJob && m.Memory.Peak > m.savedPeak+m.savedPeak/4
		pods = append(pods, &m.Pod)
	}
	if slices.ContainsFunc(q.tickets, func(t *ticket) bool { return t.Requests.EphemeralStorage > 0 }) {
		q.sampleStorage(members)
	}
	return pods
}

func (q *Queue) sampleStorage(members []*member) {
	summary := q.Monitor.Summary()
	nodefs, _ := summary.Filesystem(eviction.NodeFsAvailable.Filesystem())
	for _, m := range members {
		if m.Kind == plan.Pausable {
			continue
		}
		q.Monitor.MeasureDisk(m.UID, storageAge)
		disk := summary.Pods[m.UID].Disk
		all, _ := disk.Total()
		here := disk.On(nodefs.Device).Bytes
		m.Storage, m.StorageDue = here.Amount-here.Kept, max(m.entry.Pod.Requests.EphemeralStorage-all.Amount, 0)
	}
}

// Ended says that a pod's command has exited, and returns how long the pod was paused in all. Only
// its own user's word counts, or root's.
func (q *Queue) Ended(uid string, user uint32) (paused time.Duration) {
	defer q.Due.Send()
	q.mu.Lock()
	defer q.mu.Unlock()
	m := q.own(uid, user)
	if m == nil || m.Role == roleCleanup {
		return 0
	}
	q.retire(m)
	m.Role, m.Kind, q.dirty = roleLingering, plan.Other, true
	return m.PausedFor
}

// own returns a local pod of the user's, or nil.
func (q *Queue) own(uid string, user uint32) *member {
	if entry, listed := q.Pods.Get(uid); listed && entry.User != nil && (user == 0 || user == *entry.User) {
		return q.enrol(entry)
	}
	return nil
}
