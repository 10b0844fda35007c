package evictor

import (
	"context"
	"fmt"
	"time"

	"github.com/evictd/evictd/cgroups"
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

// Kill implements [runtime.Evictor].
func (e *Evictor) Kill(ctx context.Context, uid string, groups cgroups.Set) error {
	return e.Freezer.Kill(ctx, uid, groups)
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

// KeptDown implements [runtime.Evictor].
func (e *Evictor) KeptDown(uid string) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.records[uid] != nil && e.records[uid].keptDown()
}

// Warnings names the pods that are being kept down because their runtime cannot be told.
func (e *Evictor) Warnings() (warnings []string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, r := range e.sorted() {
		if r.Phase == Confirming && r.Error != "" && e.instanceOf(r.Eviction).KeepDown != nil {
			warnings = append(warnings, fmt.Sprintf("the containers of %s are killed whenever they start, until it can be deleted: %s", r.Ref, r.Error))
		}
	}
	return warnings
}
