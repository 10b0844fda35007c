package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/evictd/evictd/internal/admit"
	"github.com/evictd/evictd/internal/api"
	"github.com/evictd/evictd/internal/evictor"
	"github.com/evictd/evictd/internal/monitor"
	"github.com/evictd/evictd/internal/sys/apierror"
	"github.com/evictd/evictd/pod"
)

const (
	// retryInterval is the time before an order that was denied or failed is repeated.
	retryInterval = 5 * time.Second
	// concurrentOrders bounds the orders that await an answer, not the pods in their grace.
	concurrentOrders = 16
)

// drainReport is the outcome of a drain, and what -o json prints.
type drainReport struct {
	Drained   bool             `json:"drained"`
	Closed    bool             `json:"closed"`
	DryRun    bool             `json:"dryRun"`
	Evicted   []pod.Ref        `json:"evicted"`
	Left      []admit.PodNote  `json:"left"`
	Remaining []admit.PodNote  `json:"remaining"`
	Silent    []monitor.Source `json:"silent"`
}

type drainedPod struct {
	ref            pod.Ref
	pending, begun bool
	// lastError is the answer to the last order, which is repeated at retryAt.
	lastError string
	retryAt   time.Time
	// done means that the drain no longer waits for the pod.
	done bool
}

// drainer evicts whatever the agent lists, until that is nothing.
type drainer struct {
	client   api.Client
	order    evictor.Order
	progress *progress
	began    time.Time
	state    admit.Drain
	pods     map[string]*drainedPod
	evicted  []pod.Ref
	pending  int
	// answers has a function for each order that was answered, for the polling goroutine to call.
	answers chan func()
}

func drain(ctx context.Context, client api.Client, order evictor.Order, first admit.Drain, progress *progress) (drainReport, error) {
	defer progress.show("")
	d := &drainer{
		client: client, order: order, progress: progress, began: time.Now(), state: first,
		pods: map[string]*drainedPod{}, evicted: []pod.Ref{}, answers: make(chan func(), concurrentOrders),
	}
	var silent []monitor.Source
	err := pollAgent(ctx, func() (bool, error) {
		for len(d.answers) > 0 {
			(<-d.answers)()
		}
		state, err := client.Drain(ctx)
		if err != nil {
			return false, err
		}
		switch d.state = state; {
		// A drain that began as a dry run must not become real, nor the reverse go unnoticed.
		case state.DryRun != first.DryRun:
			return true, errors.New("the agent's --dry-run was changed meanwhile")
		case state.Drained == nil && !state.DryRun:
			return true, errors.New("somebody has undrained the node")
		}
		drained := d.advance(ctx)
		for _, runtime := range state.Silent {
			if !slices.ContainsFunc(silent, func(s monitor.Source) bool { return s.Name == runtime.Name }) {
				progress.event("Waiting, as %s", describeSilence(runtime))
			}
		}
		silent = state.Silent
		return drained, nil
	})
	return drainReport{
		Drained: err == nil, Closed: d.state.Drained != nil, DryRun: d.state.DryRun,
		Evicted: d.evicted, Left: d.state.Left, Remaining: d.remaining(), Silent: d.state.Silent,
	}, err
}

// advance gives the orders that are due, and reports whether the node is drained.
func (d *drainer) advance(ctx context.Context) bool {
	for _, ref := range d.state.Pods {
		if d.pods[ref.UID] == nil {
			d.pods[ref.UID] = &drainedPod{ref: ref}
		}
		if p := d.pods[ref.UID]; !p.pending && !p.begun && d.pending < concurrentOrders && !time.Now().Before(p.retryAt) {
			order := d.order
			order.Pod, p.pending = ref.UID, true
			d.pending++
			go func() {
				receipt, err := d.client.Evict(ctx, order)
				d.answers <- func() { d.noteAnswer(p, receipt, err) }
			}()
		}
	}
	for _, p := range d.pods {
		// A runtime that is silent, as just after a restart, does not show that its pod has gone.
		if p.begun && !p.done && len(d.state.Silent) == 0 && !slices.Contains(d.state.Pods, p.ref) {
			p.done, d.evicted = true, append(d.evicted, p.ref)
			d.progress.event("Evicted %s.", p.ref)
		}
	}
	var names []string
	for _, note := range d.remaining() {
		names = append(names, note.String())
	}
	if len(names) == 0 {
		d.progress.show("")
		return d.pending == 0 && len(d.state.Silent) == 0
	}
	d.progress.show(fmt.Sprintf("%d of %d gone after %s; waiting for %s",
		len(d.evicted), len(d.evicted)+len(names), time.Since(d.began).Truncate(time.Second), strings.Join(names, ", ")))
	return false
}

func (d *drainer) noteAnswer(p *drainedPod, receipt evictor.Receipt, err error) {
	p.pending, p.retryAt = false, time.Now().Add(retryInterval)
	d.pending--
	switch {
	case err == nil:
		p.begun = true
		d.progress.event("%s", describeEviction(receipt))
		if p.done = d.order.Force || receipt.DryRun; p.done {
			d.evicted = append(d.evicted, p.ref)
		}
	case apierror.Code(err) == http.StatusNotFound: // It has ended, or is being cleared away.
	case err.Error() != p.lastError:
		p.lastError = err.Error()
		d.progress.event("Will try %s again every %s: %s", p.ref, retryInterval, p.lastError)
	}
}

func (d *drainer) remaining() []admit.PodNote {
	notes := []admit.PodNote{}
	for _, ref := range d.state.Pods {
		switch p := cmp.Or(d.pods[ref.UID], &drainedPod{}); {
		case !p.begun:
			notes = append(notes, admit.PodNote{Ref: ref, Why: cmp.Or(p.lastError, "its eviction has not begun")})
		case !p.done:
			notes = append(notes, admit.PodNote{Ref: ref, Why: "its eviction goes on"})
		}
	}
	return notes
}
