package api

import (
	"encoding/json"
	"net/http"
	"slices"

	"github.com/evictd/evictd/internal/admit"
	"github.com/evictd/evictd/internal/inspect"
	"github.com/evictd/evictd/internal/journal"
	"github.com/evictd/evictd/internal/sys/apierror"
	"github.com/evictd/evictd/internal/sys/dirtree"
	"github.com/evictd/evictd/internal/sys/peer"
)

// stream is an answer that is written piece by piece. Its JSON values go through encode.
type stream func(w http.ResponseWriter, encode func(any) error)

// endpoint checks the caller's role, calls a route's handler, and sends its answer redacted.
type endpoint struct {
	route
	routes Routes
}

func (e endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	caller := callerOf(r)
	encode := func(value any) error { return json.NewEncoder(w).Encode(redact(caller, value)) }
	var answer any
	err := e.denied
	if e.role < admin || caller.Admin() {
		answer, err = e.handle(e.routes, request{r, caller})
	}
	w.Header().Set("Content-Type", "application/json")
	if err != nil {
		w.WriteHeader(apierror.Code(err))
		answer = apierror.Error{Message: err.Error()}
	}
	if write, ok := answer.(stream); ok {
		write(w, encode)
	} else {
		_ = encode(answer) // It fails only if the client has gone.
	}
}

// redact returns a copy of an answer without what the caller may not see. Victims' logs are
// for root alone, and the names of directories that belong to no pod are for an admin.
func redact(caller peer.Caller, answer any) any {
	record := func(r journal.Record) journal.Record {
		if caller.UID != 0 {
			r.LogTail = ""
		}
		return r
	}
	switch a := answer.(type) {
	case journal.Record:
		return record(a)
	case admit.Ended:
		if a.Eviction != nil {
			a.Eviction = new(record(*a.Eviction))
		}
		return a
	case inspect.Explanation:
		a.Evictions = slices.Clone(a.Evictions)
		for i, past := range a.Evictions {
			a.Evictions[i].Record = record(past.Record)
			a.Evictions[i].LogWithheld = a.Evictions[i].LogTail != past.LogTail
		}
		return a
	case inspect.Status:
		if !caller.Admin() {
			a.Unowned = slices.Clone(a.Unowned)
			for i, u := range a.Unowned {
				a.Unowned[i] = inspect.Unowned{Mount: u.Mount, Resource: u.Resource, Amount: u.Amount, Directories: []dirtree.Heap{}, Withheld: true}
			}
		}
		return a
	default:
		return answer
	}
}
