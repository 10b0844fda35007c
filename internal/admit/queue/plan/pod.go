package plan

import (
	"cmp"
	"time"

	"github.com/evictd/evictd/stats"
)

// Kind says what may be done to a running pod.
type Kind int

// The kinds, in the order in which they get room.
const (
	// Job came through the queue. It may be paused, and given up.
	Job Kind = iota
	// Pausable may be paused.
	Pausable
	// Other is left alone, but room is kept for its requests.
	Other
)

// Pod is a running pod.
type Pod struct {
	UID      string
	Kind     Kind
	Priority int32
	Started  stats.Instant
	// Size is the memory that the pod requested or is known to need. Without one it has a Guess.
	Size, Guess int64
	// Storage is what its end would free on nodefs, and StorageDue the part of its request that it has yet to use.
	Storage, StorageDue int64
	Memory              Memory

	// PausedAt is zero while the pod runs. PausedFor adds up its earlier pauses.
	PausedAt  stats.Instant
	PausedFor time.Duration
	// ExemptUntil keeps a pod from being paused.
	ExemptUntil stats.Instant
	// Leaving means that it is being stopped, and Reclaiming that it is being moved to swap.
	Leaving, Reclaiming bool
}

// Paused reports whether the pod is paused.
func (p *Pod) Paused() bool { return p.PausedAt != 0 }

// Work is how long the pod has run, which is what its eviction would lose.
func (p *Pod) Work(now stats.Instant) time.Duration {
	return cmp.Or(p.PausedAt, now).Sub(p.Started) - p.PausedFor
}

func (p *Pod) withinSize() bool { return p.Memory.Peak <= p.Size }

// need is how much more memory the pod is expected to take. One that is outgrowing its size is
// expected to go as far again, up to half of its peak.
func (p *Pod) need(now stats.Instant) int64 {
	m := &p.Memory
	if p.Kind == Other {
		return max(p.Size-m.Resident, 0)
	}
	final := max(p.Size, m.Peak)
	if cmp.Or(p.PausedAt, now).Sub(m.peakedAt) < settleTime {
		final += min(m.Peak/2, max(m.Peak-p.Size, 0))
	}
	return final - m.Resident
}

// claim is the room that a new job must leave for the pod.
func (p *Pod) claim(now stats.Instant) int64 {
	guess := max(p.Guess>>min(p.Work(now)/guessHalfLife, 62), p.Guess/guessFloorShare)
	return max(p.need(now), guess-p.Memory.Resident)
}

// seniority orders pods as they get room: jobs first, then by priority, then the oldest.
func seniority(a, b *Pod) int {
	return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(b.Priority, a.Priority), cmp.Compare(a.Started, b.Started), cmp.Compare(a.UID, b.UID))
}

// Memory follows one pod's memory. The zero value has had no sample.
type Memory struct {
	Resident, Swapped int64
	// Peak is the most that both have come to.
	Peak int64
	// rate is per second, and stays as it was while the pod is paused.
	rate             int64
	grewAt, peakedAt stats.Instant
	// low is the least since the last growth, and notedPeak the peak at peakedAt.
	low, notedPeak int64
	older, newer   sample
}

type sample struct {
	at       stats.Instant
	resident int64
}

// Sample takes in a reading of the pod.
func (p *Pod) Sample(now stats.Instant, resident, swapped int64) {
	m := &p.Memory
	m.Resident, m.Swapped, m.Peak = resident, swapped, max(m.Peak, resident+swapped)
	if m.newer.at == 0 || p.Paused() {
		m.older, m.newer, m.low = sample{now, resident}, sample{now, resident}, resident
		return
	}
	if now.Sub(m.newer.at) >= rateWindow {
		m.older, m.newer = m.newer, sample{now, resident}
	}
	m.rate = max(resident-m.older.resident, 0) * 1000 / max(now.Sub(m.older.at), rateWindow).Milliseconds()
	if m.low = min(m.low, resident); resident-m.low >= noise {
		m.grewAt, m.low = now, resident
	}
	if m.Peak-m.notedPeak >= noise {
		m.peakedAt, m.notedPeak = now, m.Peak
	}
}
