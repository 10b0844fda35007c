package evictor

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/evictd/evictd/internal/journal"
	"github.com/evictd/evictd/pod"
)

// Records returns the history with the evictions that are under way, oldest first.
func (e *Evictor) Records() []journal.Record {
	e.mu.Lock()
	defer e.mu.Unlock()
	records := e.History.Records()
	for _, r := range e.sorted() {
		if !r.Finished && r.announced && !slices.ContainsFunc(records, r.Same) {
			records = append(records, r.Record)
		}
	}
	return records
}

// sorted returns the records, oldest first. It needs e.mu held.
func (e *Evictor) sorted() []*record {
	return slices.SortedFunc(maps.Values(e.records), func(a, b *record) int { return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.UID, b.UID)) })
}

// EvictionOf returns the record of a pod's real eviction, finished or not.
func (e *Evictor) EvictionOf(uid string) (journal.Record, bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if r := e.underway(uid); r != nil && !r.DryRun && r.announced {
		return r.Record, true
	}
	return e.History.Eviction(uid)
}

// Leaving returns the pods whose real eviction has begun and not finished.
func (e *Evictor) Leaving() (refs []pod.Ref) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, r := range e.sorted() {
		if !r.Finished && !r.DryRun {
			refs = append(refs, r.Ref)
		}
	}
	return refs
}

// AwaitFinished returns when the pod has no eviction under way, or the context ends.
func (e *Evictor) AwaitFinished(ctx context.Context, uid string) {
	e.await(ctx, func() bool { return e.underway(uid) == nil })
}

// await checks the condition, with e.mu held, at each change until it holds or the context ends.
func (e *Evictor) await(ctx context.Context, holds func() bool) {
	defer context.AfterFunc(ctx, func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.changed.Broadcast()
	})()
	e.mu.Lock()
	defer e.mu.Unlock()
	for !holds() && ctx.Err() == nil {
		e.changed.Wait()
	}
}
