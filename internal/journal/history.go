package journal

import (
	"context"
	"log/slog"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/sys/wait"
)

const (
	// Capacity is how many records of [CauseNode] the history keeps.
	Capacity = 1000
	// removalsKept is how many removals, or evictions of another cause, a full history keeps.
	removalsKept = Capacity / 2
	// retryInterval is how often a history that cannot be written is tried again.
	retryInterval = 2 * time.Second
)

// Cause sorts records and events by what brought them about. Any user can bring about any
// number of each cause but CauseNode, so each has room of its own.
type Cause string

// CauseNode is the state of the node: pressure, and what is done about it.
const (
	CauseNode   Cause = "node"
	causeManual Cause = "manual"
	causeLimit  Cause = "limit"
)

// CauseOf returns the cause of what was done for a signal.
func CauseOf(signal eviction.Signal) Cause {
	switch signal {
	case eviction.Manual:
		return causeManual
	case eviction.PodStorageLimit, eviction.ContainerStorageLimit, eviction.VolumeLimit:
		return causeLimit
	default:
		return CauseNode
	}
}

// History holds its records in memory and writes them out in the
// background, so that a full or hung disk delays nobody. It is safe for concurrent use.
type History struct {
	log   *slog.Logger
	added wait.Signal
	file  historyFile // It is Run's alone.

	mu      sync.Mutex
	records []Record
	// unsaved counts the records at the end that are not in the file.
	unsaved int
	// amended means that a record has changed which the file may have.
	amended bool
	err     error
}

// OpenHistory reads the history of a state directory. It keeps what it can of a
// damaged one.
func OpenHistory(stateDir string, log *slog.Logger) *History {
	h := &History{log: log, added: wait.NewSignal(), file: historyFile{path: filepath.Join(stateDir, historyName)}}
	var err error
	if h.records, err = h.file.load(); err != nil {
		log.Warn("the history is damaged; keeping its readable records and setting the file aside", "records", len(h.records), "error", err)
	}
	return h
}

// Add appends a record, unless the history has it already.
func (h *History) Add(record Record) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if slices.ContainsFunc(h.records, record.Same) {
		return
	}
	h.records = appendWithin(h.records, record)
	h.unsaved++
	h.added.Send()
}

// appendWithin keeps to the capacity. What any user can bring about pushes out only its like,
// and a flood of removals does not push out the evictions.
func appendWithin(records []Record, record Record) []Record {
	if records = append(records, record); len(records) <= Capacity {
		return records
	}
	for _, cause := range []Cause{causeManual, causeLimit} {
		records = dropOldest(records, removalsKept, func(r Record) bool { return CauseOf(r.Signal) == cause })
	}
	ofNode := func(r Record) bool { return CauseOf(r.Signal) == CauseNode }
	if count(records, ofNode) > Capacity {
		records = dropOldest(records, removalsKept, func(r Record) bool { return r.Action != Evict })
	}
	return dropOldest(records, Capacity, ofNode)
}

// dropOldest drops the first record that matches, if more than the limit do.
func dropOldest(records []Record, limit int, matches func(Record) bool) []Record {
	if count(records, matches) <= limit {
		return records
	}
	oldest := slices.IndexFunc(records, matches)
	return slices.Delete(records, oldest, oldest+1)
}

func count(records []Record, matches func(Record) bool) (n int) {
	for _, record := range records {
		if matches(record) {
			n++
		}
	}
	return n
}

// Pretended reports whether the history has a dry run of the same action on the same thing.
func (h *History) Pretended(record Record) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.ContainsFunc(h.records, func(r Record) bool { return r.DryRun && r.UID == record.UID && r.Action == record.Action })
}

// Records returns the records, oldest first.
func (h *History) Records() []Record {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.records)
}

// Eviction returns the last record of a pod's real eviction.
func (h *History) Eviction(uid string) (Record, bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, record := range slices.Backward(h.records) {
		if record.UID == uid && record.Action == Evict && !record.DryRun {
			return record, true
		}
	}
	return Record{}, false
}

// Unsaved returns the newest of the records that are not on disk, up to a limit.
func (h *History) Unsaved(limit int) []Record {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.records[len(h.records)-min(h.unsaved, limit, len(h.records)):])
}

// Check says why the history cannot be written, if it cannot.
func (h *History) Check() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.err
}

// Run writes records out as they come, and a last time when the context ends.
func (h *History) Run(ctx context.Context) {
	retry := time.AfterFunc(0, h.added.Send)
	defer retry.Stop()
	h.added.Serve(ctx, func() {
		if h.save() != nil {
			retry.Reset(retryInterval)
		}
	})
	_ = h.save() // It has logged any failure.
}

func (h *History) save() error {
	h.mu.Lock()
	records, unsaved := slices.Clone(h.records), h.unsaved
	h.file.stale, h.amended = h.file.stale || h.amended, false
	h.mu.Unlock()

	err := h.file.save(records, min(unsaved, len(records)))

	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case err == nil:
		h.unsaved -= unsaved
	case h.err == nil:
		h.log.Warn("cannot write the history; keeping it in memory and trying on", "error", err)
	}
	h.err = err
	return err
}
