package agent

import (
	"bytes"
	"context"
	"log/slog"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/journal"
	"github.com/evictd/evictd/stats"
)

const (
	checkpointPeriod = time.Second
	// unsavedKept is how many records the checkpoint holds for a history that cannot be written.
	unsavedKept = 100
)

// ledger follows each eviction from the decision into the history, across restarts.
type ledger struct {
	history *journal.History
	runDir  string
	boot    string
	log     *slog.Logger

	// checkpointed is the loop's alone, and so is the writing of err.
	checkpointed stats.Instant

	mu       sync.Mutex
	underway []journal.Record
	// unconfirmed has the UIDs of the evictions under way that may yet be refused.
	unconfirmed map[string]bool
	// finished is closed and replaced whenever an eviction finishes.
	finished chan struct{}
	err      error
}

func openLedger(dirs *directories, log *slog.Logger) (*ledger, eviction.State) {
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id") // Without it, all boots look alike.
	l := &ledger{
		history: journal.OpenHistory(dirs.state, log), runDir: dirs.run, boot: string(bytes.TrimSpace(boot)),
		log: log, unconfirmed: map[string]bool{}, finished: make(chan struct{}),
	}
	checkpoint, err := journal.LoadCheckpoint(l.runDir, l.boot)
	if err != nil {
		log.Warn("set a damaged checkpoint aside; timers start afresh", "error", err)
	}
	for _, record := range checkpoint.Unsaved {
		l.history.Add(record)
	}
	// A crash may have come after the core finished with a victim and before its record moved on.
	for _, record := range checkpoint.Underway {
		if slices.Contains(checkpoint.State.Evicting(), record.UID) {
			l.underway, l.unconfirmed[record.UID] = append(l.underway, record), checkpoint.State.Asking(record.UID)
		} else {
			l.history.Add(record)
		}
	}
	return l, checkpoint.State.Restarted()
}

// intend records all the stops of one Step before the first is made, so that a restart
// finishes each. The checkpoint is in memory, and does not hold up a kill.
func (l *ledger) intend(state *eviction.State, actions []eviction.Action, dryRun bool) {
	stops := false
	for _, action := range actions {
		switch action.Kind {
		case eviction.Evict:
			l.begin(action, dryRun)
		case eviction.Stop:
			l.carryOn(action)
		default:
			continue
		}
		stops = true
	}
	if stops {
		l.checkpoint(state)
	}
}

func (l *ledger) begin(action eviction.Action, dryRun bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.unconfirmed[action.Pod.UID] = true
	l.underway = append(l.underway, journal.Record{
		Time: time.Now().UTC(), Action: journal.Evict, Ref: action.Pod, Signal: action.Signal, Message: action.Why,
		DryRun: dryRun, GraceSeconds: action.Grace.Seconds(), Reason: journal.Abridge(action.Reason),
	})
}

// carryOn gives the record the figures of a threshold or limit that has taken the eviction over.
func (l *ledger) carryOn(action eviction.Action) {
	l.amend(action.Pod.UID, action.Why)
	l.mu.Lock()
	defer l.mu.Unlock()
	if i := l.index(action.Pod.UID); i >= 0 && action.Reason != nil {
		record := &l.underway[i]
		record.Signal, record.Reason, record.GraceSeconds = action.Signal, journal.Abridge(action.Reason), action.Grace.Seconds()
	}
}

// index needs l.mu held.
func (l *ledger) index(uid string) int {
	return slices.IndexFunc(l.underway, func(r journal.Record) bool { return r.UID == uid })
}

// confirm reports whether the eviction was unconfirmed until now.
func (l *ledger) confirm(uid string) (record journal.Record, first bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if i := l.index(uid); i >= 0 && l.unconfirmed[uid] {
		delete(l.unconfirmed, uid)
		return l.underway[i], true
	}
	return journal.Record{}, false
}

// underwayFor returns the record of an eviction that is under way, confirmed or not.
func (l *ledger) underwayFor(uid string) (journal.Record, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if i := l.index(uid); i >= 0 {
		return l.underway[i], true
	}
	return journal.Record{}, false
}

// link notes what leads up to an eviction: its recording, and the start of the pressure.
func (l *ledger) link(uid, recording string, since time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if i := l.index(uid); i >= 0 {
		l.underway[i].Recording, l.underway[i].PressureSince = recording, since
	}
}

func (l *ledger) attach(uid, logTail string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if i := l.index(uid); i >= 0 && logTail != "" {
		l.underway[i].LogTail = logTail
	}
}

func (l *ledger) amend(uid, sentence string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if i := l.index(uid); i >= 0 {
		l.underway[i].Message += sentence
	}
}

func (l *ledger) finish(finished eviction.Finished) (journal.Record, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	i := l.index(finished.Pod.UID)
	if i < 0 {
		return journal.Record{}, false
	}
	record := l.underway[i]
	record.Freed = finished.Freed
	if !finished.Refused {
		l.history.Add(record)
	}
	delete(l.unconfirmed, record.UID)
	l.underway = slices.Delete(l.underway, i, i+1)
	close(l.finished)
	l.finished = make(chan struct{})
	return record, true
}

// records returns the history with the evictions that are under way, oldest first.
func (l *ledger) records() []journal.Record {
	l.mu.Lock()
	defer l.mu.Unlock()
	records := l.history.Records()
	for _, record := range l.underway {
		if !l.unconfirmed[record.UID] && !slices.ContainsFunc(records, record.Same) {
			records = append(records, record)
		}
	}
	return records
}

// evictionOf returns the record of a pod's real eviction, finished or not.
func (l *ledger) evictionOf(uid string) (journal.Record, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if i := l.index(uid); i >= 0 && !l.underway[i].DryRun && !l.unconfirmed[uid] {
		return l.underway[i], true
	}
	return l.history.Eviction(uid)
}

// await returns when the pod has no eviction under way, or the context ends.
func (l *ledger) await(ctx context.Context, uid string) {
	for {
		l.mu.Lock()
		underway, finished := l.index(uid) >= 0, l.finished
		l.mu.Unlock()
		if !underway {
			return
		}
		select {
		case <-finished:
		case <-ctx.Done():
			return
		}
	}
}

// checkpointIfDue writes nothing while the node is healthy and stays so.
func (l *ledger) checkpointIfDue(state *eviction.State, now stats.Instant, decision eviction.Decision, changed bool) {
	timing := slices.ContainsFunc(decision.Conditions, func(c eviction.Condition) bool { return c.Status == eviction.True })
	if changed || (timing || l.err != nil) && now.Sub(l.checkpointed) >= checkpointPeriod {
		l.checkpoint(state)
	}
}

func (l *ledger) checkpoint(state *eviction.State) {
	l.mu.Lock()
	checkpoint := journal.Checkpoint{Boot: l.boot, State: *state, Underway: slices.Clone(l.underway), Unsaved: l.history.Unsaved(unsavedKept)}
	l.mu.Unlock()
	err := checkpoint.Save(l.runDir)
	l.checkpointed = stats.Now()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.err = err
}

func (l *ledger) sources() []stats.Source {
	l.mu.Lock()
	defer l.mu.Unlock()
	return []stats.Source{{Name: "history", Err: l.history.Check()}, {Name: "checkpoint", Err: l.err}}
}
