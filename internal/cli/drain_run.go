package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/evictd/evictd/internal/admit"
	"github.com/evictd/evictd/internal/api"
	"github.com/evictd/evictd/internal/evictor"
	"github.com/evictd/evictd/internal/monitor"
	"github.com/evictd/evictd/pod"
)

const (
	// retryPause is the pause after a refusal, as in kubectl.
	retryPause = 5 * time.Second
	// concurrentOrders bounds the orders that await an answer, not the pods in their grace.
	concurrentOrders = 16
)

var errUndrained = errors.New("somebody has undrained the node")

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

// leaver is a pod that the drain has come across.
type leaver struct {
	ref           pod.Ref
	asking, begun bool
	// refusal is the answer to the last order, which is repeated at retryAt.
	refusal string
	retryAt time.Time
	// done means that the drain no longer waits for the pod.
	done bool
}

type orderAnswer struct {
	leaver *leaver
	begun  evictor.Receipt
	err    error
}

// drainer evicts whatever the agent lists, until that is nothing.
type drainer struct {
	client   api.Client
	order    evictor.Order
	progress *progress
	state    admit.Drain
	leavers  map[string]*leaver
	evicted  []pod.Ref
	asking   int
	answers  chan orderAnswer
}

func newDrainer(client api.Client, order evictor.Order, state admit.Drain, progress *progress) *drainer {
	order.Drain = true
	return &drainer{
		client: client, order: order, progress: progress, state: state,
		leavers: map[string]*leaver{}, evicted: []pod.Ref{}, answers: make(chan orderAnswer, concurrentOrders),
	}
}

func (d *drainer) run(ctx context.Context) error {
	defer d.progress.clear()
	// A drain that began as a dry run must not become real, nor the reverse go unnoticed.
	dryRun := d.state.DryRun
	var silent []monitor.Source
	for p := newPoller(); ; {
		for len(d.answers) > 0 {
			d.note(<-d.answers)
		}
		state, err := d.client.Drain(ctx)
		if err == nil {
			switch d.state = state; {
			case state.DryRun != dryRun:
				return errors.New("the agent's --dry-run was changed meanwhile")
			case state.Drained == nil && !dryRun:
				return errUndrained
			case d.advance(ctx):
				return nil
			}
			for _, runtime := range state.Silent {
				if !slices.ContainsFunc(silent, func(s monitor.Source) bool { return s.Name == runtime.Name }) {
					d.progress.event("Waiting, as " + describeSilence(runtime))
				}
			}
			silent = state.Silent
		}
		if err := p.pause(ctx, err); err != nil {
			return err
		}
	}
}

// advance gives the orders that are due, and reports whether the node is drained.
func (d *drainer) advance(ctx context.Context) bool {
	for _, ref := range d.state.Pods {
		if d.leavers[ref.UID] == nil {
			d.leavers[ref.UID] = &leaver{ref: ref}
		}
		if l := d.leavers[ref.UID]; !l.asking && !l.begun && d.asking < concurrentOrders && !time.Now().Before(l.retryAt) {
			order := d.order
			order.Pod, l.asking = ref.UID, true
			d.asking++
			go func() {
				begun, err := d.client.Evict(ctx, order)
				d.answers <- orderAnswer{l, begun, err}
			}()
		}
	}
	for _, l := range d.leavers {
		// A runtime that is silent, as just after a restart, does not show that its pod has gone.
		if l.begun && !l.done && len(d.state.Silent) == 0 && !slices.Contains(d.state.Pods, l.ref) {
			l.done, d.evicted = true, append(d.evicted, l.ref)
			d.progress.event(fmt.Sprintf("Evicted %s.", l.ref))
		}
	}
	remaining := d.remaining()
	d.progress.show(len(d.evicted), remaining)
	return len(remaining) == 0 && d.asking == 0 && len(d.state.Silent) == 0
}

func (d *drainer) note(answer orderAnswer) {
	l := answer.leaver
	l.asking, l.retryAt = false, time.Now().Add(retryPause)
	d.asking--
	switch code := codeOf(answer.err); {
	case answer.err == nil:
		l.begun = true
		d.progress.event(describeEviction(answer.begun))
		if l.done = d.order.Force || answer.begun.DryRun; l.done {
			d.evicted = append(d.evicted, l.ref)
		}
	case code == http.StatusNotFound: // It has ended, or is being cleared away.
	case answer.err.Error() != l.refusal:
		l.refusal = answer.err.Error()
		d.progress.event(fmt.Sprintf("Will try %s again every %s: %s", l.ref, retryPause, l.refusal))
	}
}

func (d *drainer) remaining() []admit.PodNote {
	notes := []admit.PodNote{}
	for _, ref := range d.state.Pods {
		switch l := d.leavers[ref.UID]; {
		case l == nil || !l.begun && l.refusal == "":
			notes = append(notes, admit.PodNote{Ref: ref, Why: "its eviction has not begun"})
		case !l.begun:
			notes = append(notes, admit.PodNote{Ref: ref, Why: l.refusal})
		case !l.done:
			notes = append(notes, admit.PodNote{Ref: ref, Why: "its eviction goes on"})
		}
	}
	return notes
}

func (d *drainer) report(failure error) drainReport {
	return drainReport{
		Drained: failure == nil, Closed: d.state.Drained != nil, DryRun: d.state.DryRun,
		Evicted: d.evicted, Left: d.state.Left, Remaining: d.remaining(), Silent: d.state.Silent,
	}
}
