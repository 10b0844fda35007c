package journal

import (
	"context"
	"log/slog"
	"path/filepath"
	"slices"
	"sync"
	"time"
)

const (
	// Capacity is how many records the history keeps.
	Capacity = 1000
	// removalsKept is how many removals a full history has before they push out only each other.
	removalsKept = Capacity / 2
	// retryPeriod is how often a history that cannot be written is tried again.
	retryPeriod = 2 * time.Second
)

// History holds its records in memory and writes them out behind its callers'
// backs, so that a full or hung disk delays nobody. It is safe for concurrent use.
type History struct {
	log   *slog.Logger
	added chan struct{}

	// writing is held while the file is in use.
	writing sync.Mutex
	file    historyFile

	mu      sync.Mutex
	records []Record
	// unsaved counts the records at the end that are not in the file.
	unsaved int
	err     error
}

// OpenHistory reads the history of a state directory. It keeps what it can of a
// damaged one.
func OpenHistory(stateDir string, log *slog.Logger) *History {
	h := &History{log: log, added: make(chan struct{}, 1), file: historyFile{path: filepath.Join(stateDir, "history.jsonl")}}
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
	select {
	case h.added <- struct{}{}:
	default:
	}
}

// appendWithin keeps to the capacity, without letting a flood of removals push out the evictions.
func appendWithin(records []Record, record Record) []Record {
	if records = append(records, record); len(records) <= Capacity {
		return records
	}
	oldest, removals := 0, 0
	for i, kept := range slices.Backward(records) {
		if kept.Action != Evict {
			if removals++; removals > removalsKept {
				oldest = i
			}
		}
	}
	return slices.Delete(records, oldest, oldest+1)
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
	for {
		var retry <-chan time.Time
		if h.save() != nil {
			retry = time.After(retryPeriod)
		}
		select {
		case <-ctx.Done():
			_ = h.save() // It has logged any failure.
			return
		case <-h.added:
		case <-retry:
		}
	}
}

func (h *History) save() error {
	h.writing.Lock()
	defer h.writing.Unlock()
	h.mu.Lock()
	records, unsaved := slices.Clone(h.records), h.unsaved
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
