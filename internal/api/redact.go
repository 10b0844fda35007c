package api

import (
	"slices"
	"strings"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/admit"
	"github.com/evictd/evictd/internal/events"
	"github.com/evictd/evictd/internal/inspect"
	"github.com/evictd/evictd/internal/journal"
	"github.com/evictd/evictd/internal/sys/dirtree"
	"github.com/evictd/evictd/internal/sys/peer"
)

// redact returns a copy of an answer without what the caller may not see. Victims' logs are for root alone. The
// names of directories that belong to no pod, and the path of a cause, are for an admin.
func redact(caller peer.Caller, answer any) any {
	v := viewer{caller}
	switch a := answer.(type) {
	case journal.Record:
		return v.record(a)
	case events.Event:
		if a.Reason != nil && len(a.Reason.Causes) > 0 && !v.Admin() {
			a.Message = strings.TrimSuffix(a.Message, " in "+a.Reason.Causes[0].Path)
		}
		a.Reason = v.reason(a.Reason)
		return a
	case admit.Ended:
		if a.Eviction != nil {
			a.Eviction = new(v.record(*a.Eviction))
		}
		return a
	case inspect.Explanation:
		a.Evictions, a.Causes = slices.Clone(a.Evictions), v.causes(a.Causes)
		a.ProcessKills = slices.Clone(a.ProcessKills)
		for i, kill := range a.ProcessKills {
			a.ProcessKills[i] = v.record(kill)
		}
		for i, past := range a.Evictions {
			a.Evictions[i].Record = v.record(past.Record)
			a.Evictions[i].LogWithheld = a.Evictions[i].LogTail != past.LogTail
		}
		return a
	case inspect.Status:
		return v.status(a)
	default:
		return answer
	}
}

type viewer struct{ peer.Caller }

func (v viewer) record(r journal.Record) journal.Record {
	if r.Reason = v.reason(r.Reason); v.UID != 0 {
		r.LogTail = ""
	}
	return r
}

func (v viewer) reason(reason *eviction.Reason) *eviction.Reason {
	if reason == nil || len(reason.Causes) == 0 {
		return reason
	}
	shown := *reason
	shown.Causes = v.causes(reason.Causes)
	return &shown
}

func (v viewer) causes(causes []eviction.Cause) []eviction.Cause {
	if !v.Admin() {
		causes = slices.Clone(causes)
		for i := range causes {
			causes[i].Path = ""
		}
	}
	return causes
}

func (v viewer) status(s inspect.Status) inspect.Status {
	if v.Admin() {
		return s
	}
	s.Causes, s.Unowned, s.Signals = v.causes(s.Causes), slices.Clone(s.Unowned), slices.Clone(s.Signals)
	for i, u := range s.Unowned {
		s.Unowned[i] = inspect.Unowned{Mount: u.Mount, Resource: u.Resource, Amount: u.Amount, Directories: []dirtree.Heap{}, Withheld: true}
	}
	for i := range s.Signals {
		thresholds := slices.Clone(s.Signals[i].Thresholds)
		for j := range thresholds {
			thresholds[j].Reason = v.reason(thresholds[j].Reason)
		}
		s.Signals[i].Thresholds = thresholds
	}
	return s
}
