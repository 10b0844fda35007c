package evictor

import (
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/journal"
	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/pod"
	"github.com/evictd/evictd/stats"
)

// Reject implements [runtime.Evictor]. The core decides when the pod is deleted. A rejection is
// not in the history, so its record is finished from the start.
func (e *Evictor) Reject(from *runtime.Instance, rejected pod.Pod, message string) {
	e.update(e.life, func() {
		e.rejections = append(e.rejections, eviction.Rejection{Pod: rejected.Ref, Owner: rejected.Owner})
		e.rejected[rejected.UID] = &record{Eviction: Eviction{
			Record:  journal.Record{Time: time.Now().UTC(), Ref: rejected.Ref, Message: message},
			Runtime: from.Name, Endpoint: from.Endpoint, Killed: true, Disrupted: true, Finished: true,
		}}
	})
	e.Wake.Send()
}

// intendDeletion needs e.mu held.
func (e *Evictor) intendDeletion(action eviction.Action) {
	uid := action.Pod.UID
	if r := e.rejected[uid]; r != nil && e.records[uid] == nil {
		r.NotBefore = stats.Now().Add(action.Grace)
		r.enter(Confirming)
		e.add(r)
	}
	delete(e.rejected, uid)
}
