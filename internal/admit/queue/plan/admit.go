package plan

import "github.com/evictd/evictd/pod"

// Waiter is a job that has yet to start.
type Waiter struct {
	User     uint32
	Requests pod.Resources
	// Size and Guess are as in [Pod]. Size is at least the memory request.
	Size, Guess int64
	// Absent means that its client has stopped asking, and OverQuota that its user has no room for it.
	Absent, OverQuota bool
	// Starting means that it has had its turn, and is on its way to being a pod.
	Starting bool
	// Nested means that a running job has started it, and cannot end before it.
	Nested bool

	// These are set by Admit. For a hold on a resource, Needs and Free have the figures.
	Hold        Hold
	Needs, Free int64
}

// Hold is why a job waits.
type Hold string

// The holds. A job with none may start.
const (
	HoldOrder    Hold = "order"
	HoldAbsent   Hold = "absent"
	HoldQuota    Hold = "quota"
	HoldPressure Hold = "pressure"
	HoldPaused   Hold = "paused"
	HoldMemory   Hold = "memory"
	HoldStorage  Hold = "storage"
)

// FirstGuess is the size of a job of which nothing is known. It lets two start at once on an empty node.
func FirstGuess(node Node) int64 { return node.Memory.Usable * 2 / 5 }

// ledger is the room that is left as jobs are let in.
type ledger struct {
	Node
	// free is beyond all claims, and drained what would be free once every job had ended.
	free, drained pod.Resources
	jobs          int
	paused        bool
}

// Admit gives each waiter its hold. They are in the order of the queue. Nobody passes a job that waits
// for other jobs to end, so a large one is not starved. One that waits for anything else is passed.
func Admit(node Node, pods []*Pod, waiters []*Waiter) {
	l := ledger{Node: node, free: pod.Resources{Memory: node.Memory.Free, EphemeralStorage: node.Storage.Free}}
	l.drained = l.free
	for _, p := range pods {
		switch p.Kind {
		case Job:
			l.take(p.claim(node.Now), p.StorageDue)
			l.drained.Memory += p.Memory.Resident
			l.drained.EphemeralStorage += p.Storage
			l.paused = l.paused || p.Paused()
		case Other:
			l.free.Memory, l.free.EphemeralStorage = l.free.Memory-p.need(node.Now), l.free.EphemeralStorage-p.StorageDue
			l.drained.Memory, l.drained.EphemeralStorage = l.drained.Memory-p.need(node.Now), l.drained.EphemeralStorage-p.StorageDue
		case Pausable:
		}
	}
	for _, w := range waiters {
		if w.Starting {
			l.take(max(w.Size, w.Guess), w.Requests.EphemeralStorage)
		}
	}

	blocked, overQuota := false, map[uint32]bool{}
	for _, w := range waiters {
		switch {
		case w.Starting:
			w.Hold = ""
		case w.Absent:
			w.Hold = HoldAbsent
		case w.OverQuota:
			w.Hold, overQuota[w.User] = HoldQuota, true
		case blocked, overQuota[w.User]:
			w.Hold = HoldOrder
		default:
			if l.judge(w); w.Hold == "" {
				l.take(max(w.Size, w.Guess), w.Requests.EphemeralStorage)
			} else {
				blocked = l.fitsOnceDrained(w)
			}
		}
	}
}

func (l *ledger) take(memory, storage int64) {
	l.jobs, l.free.Memory, l.free.EphemeralStorage = l.jobs+1, l.free.Memory-memory, l.free.EphemeralStorage-storage
}

func (l *ledger) judge(w *Waiter) {
	// An estimate keeps no job from running alone.
	memory, storage, free := w.Requests.Memory, w.Requests.EphemeralStorage, l.free.Memory
	if l.jobs > 0 {
		memory, free = max(w.Size, w.Guess), free-l.Memory.margin()
	} else if w.Nested { // What it lacks is held by jobs that wait for it, or for others like it.
		memory, storage = 0, 0
	}
	switch {
	case l.Met != "":
		w.Hold = HoldPressure
	case l.paused:
		w.Hold = HoldPaused
	case l.Memory.Known && memory > 0 && memory > free:
		w.Hold, w.Needs, w.Free = HoldMemory, memory, max(free, 0)
	case l.Storage.Known && storage > 0 && storage > l.free.EphemeralStorage:
		w.Hold, w.Needs, w.Free = HoldStorage, storage, max(l.free.EphemeralStorage, 0)
	default:
		w.Hold = ""
	}
}

func (l *ledger) fitsOnceDrained(w *Waiter) bool {
	return w.Nested && l.jobs > 0 || (!l.Memory.Known || w.Requests.Memory <= max(l.drained.Memory, 0)) &&
		(!l.Storage.Known || w.Requests.EphemeralStorage <= max(l.drained.EphemeralStorage, 0))
}
