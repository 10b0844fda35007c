// Package quota keeps the one view of the node's pods that every admission goes by: those
// that run, and those that have been admitted and are yet to start.
package quota

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/evictd/evictd/admission"
	"github.com/evictd/evictd/internal/sys/jsonfile"
	"github.com/evictd/evictd/pod"
	"github.com/evictd/evictd/stats"
)

const (
	maxReservations = 4096
	fileVersion     = 1
)

// Running is a pod that runs.
type Running struct {
	Pod     pod.Pod
	Account admission.Account
}

// Config is what a book works with.
type Config struct {
	// File keeps the reservations across a restart, and does not outlast the boot.
	File string
	// Running lists the pods that count, and does not wait.
	Running func() []Running
	Now     func() stats.Instant
	Log     *slog.Logger
}

// Request asks for one pod's admission.
type Request struct {
	Candidate admission.Candidate
	Account   admission.Account
	// ID is what the pod's UID will start with. Without one, the pod goes by its name.
	ID string
	// Hold is how long its quota is reserved. Zero reserves nothing.
	Hold time.Duration
	// Overrule may change the review, before anything is reserved.
	Overrule func(admission.Review) admission.Review
}

// Book accounts for quota. It adds up the pods on each call and stores no sums, which could drift. It is safe for
// concurrent use.
type Book struct {
	config Config

	mu           sync.Mutex
	reservations []reservation
	saveFailed   bool
}

// Open returns a book with the reservations of an earlier agent.
func Open(config Config) *Book {
	reservations, err := jsonfile.Read[[]reservation](config.File, fileVersion)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		config.Log.Warn("forgetting the quota of pods that were admitted and have not started", "error", err)
	}
	return &Book{config: config, reservations: reservations}
}

// Admit reviews a request and reserves for it in one step. It reports whether it reserved,
// which it does only where a quota applies.
func (b *Book) Admit(rules admission.Rules, request Request) (review admission.Review, reserved bool, err error) {
	if rules.QuotaOf(request.Account) < 0 {
		return request.Overrule(rules.Review(request.Candidate, request.Account, admission.Holdings{})), false, nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	running := b.config.Running()
	b.settle(running)

	wanted := reservation{holder: holder{Account: request.Account, Name: request.Candidate.Name, ID: request.ID}}
	holdings, place := admission.Holdings{Used: admission.Amounts{}}, -1
	for _, h := range b.holdings(running) {
		if h.Account != request.Account {
			continue
		}
		if holdings.Used.Add(h.charge); holdings.Own == nil && wanted.matches(h.holder) {
			holdings.Own, place, wanted.Started = h.charge, h.reservation, h.runs
			wanted.ID = cmp.Or(wanted.ID, h.ID)
		}
	}
	review = request.Overrule(rules.Review(request.Candidate, request.Account, holdings))
	if !review.Admit || request.Hold == 0 {
		return review, false, nil
	}

	wanted.Charge, wanted.Expires = admission.Charge(review.Pod), b.config.Now().Add(request.Hold)
	switch {
	case place >= 0:
		b.reservations[place] = wanted
	case len(b.reservations) >= maxReservations:
		return review, false, fmt.Errorf("reserve quota: %d admitted pods are yet to start, which is the limit", maxReservations)
	default:
		b.reservations = append(b.reservations, wanted)
	}
	b.save()
	return review, true, nil
}

// Release gives back what is reserved for a pod that has ended, or will not start.
func (b *Book) Release(id string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.drop(func(r reservation) bool { return r.ID == id && id != "" })
}

// Settle must be called when the running pods have changed. Once it has seen a pod start, the pod's quota comes
// back when it ends, and not only when its reservation expires.
func (b *Book) Settle() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.reservations) > 0 {
		b.settle(b.config.Running())
	}
}

// settle and the methods below need b.mu held.
func (b *Book) settle(running []Running) {
	now, over := b.config.Now(), map[holder]bool{}
	for _, h := range b.holdings(running) {
		if h.reservation < 0 {
			continue
		}
		r := &b.reservations[h.reservation]
		over[r.holder] = now >= r.Expires || h.runs && !h.pending || r.Started && !h.runs
		r.Started = r.Started || h.runs
	}
	b.drop(func(r reservation) bool { return over[r.holder] })
}

func (b *Book) drop(over func(reservation) bool) {
	before := len(b.reservations)
	if b.reservations = slices.DeleteFunc(b.reservations, over); len(b.reservations) < before {
		b.save()
	}
}

// save only logs a failure, since the reservations still hold while the agent runs.
func (b *Book) save() {
	err := jsonfile.Write(b.config.File, fileVersion, b.reservations)
	if err != nil && !b.saveFailed {
		b.config.Log.Warn("reserved quota will not outlast a restart", "error", err)
	}
	b.saveFailed = err != nil
}
