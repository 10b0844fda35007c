package recording

import (
	"context"
	"log/slog"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/sys/wait"
	"github.com/evictd/evictd/stats"
)

const (
	// A recording begins up to leadIn before an event, and ends leadOut after the last, or
	// maxLeadOut after it while a threshold is still met.
	leadIn     = 30 * time.Second
	leadOut    = 3 * time.Second
	maxLeadOut = 2 * time.Minute
	// heldWeight bounds the Steps in memory, at about 4 MiB. Past it the oldest are dropped,
	// but one that has actions only past twice that.
	heldWeight = 10_000
	// stepWeight is the weight of a Step, to which each pod that it has of its own adds one.
	stepWeight = 6
	// saveInterval is how long Steps go unsaved, unless an eviction ends.
	saveInterval = 5 * time.Second
)

// heldStep is a Step that waits to be written, or to be the lead-in of an episode.
type heldStep struct {
	Step
	number uint64
	weight int
	// path is empty outside an episode.
	path string
}

// droppable reports whether the oldest Step may go, of some that have that weight together.
func (s heldStep) droppable(weight int, now stats.Instant) bool {
	if s.path == "" {
		return weight > heldWeight || now.Sub(s.Input.Now) > leadIn
	}
	// The Step that acted is what a recording is for.
	return weight > 2*heldWeight || weight > heldWeight && len(s.Decision.Actions) == 0
}

// Recorder takes Steps from the loop and never makes it wait.
type Recorder struct {
	directory string
	writer    writer // It is Run's alone.
	added     wait.Signal

	// These are the loop's alone.
	last      heldStep
	lastEvent stats.Instant

	mu     sync.Mutex
	held   []heldStep
	weight int
	// path is that of the episode under way, if any.
	path string
}

// NewRecorder returns a recorder that makes its directory when it first has something to save.
func NewRecorder(directory, node, agent string, log *slog.Logger) *Recorder {
	header := Header{Format: formatName, Version: formatVersion, Node: node, Agent: agent}
	return &Recorder{directory: directory, writer: writer{header: header, log: log}, added: wait.NewSignal()}
}

// Add takes the next Step, and returns the path of the recording that has it, if one does.
func (r *Recorder) Add(step Step) (path string) {
	if r.changesNothing(step) {
		return ""
	}
	next := heldStep{Step: step, number: r.last.number + 1, weight: weightOf(step, r.last.Step)}
	now, met := step.Input.Now, countMet(step.Decision)
	if met != countMet(r.last.Decision) || len(step.Decision.Finished) > 0 || slices.ContainsFunc(step.Decision.Actions, touchesPod) {
		r.lastEvent = now
	}
	since := now.Sub(r.lastEvent)
	underWay := r.lastEvent != 0 && (since < leadOut || (met > 0 || len(step.State.Evicting()) > 0) && since < maxLeadOut)
	r.last = next

	r.mu.Lock()
	defer r.mu.Unlock()
	if underWay || r.path != "" {
		r.added.Send()
	}
	if !underWay {
		r.path = ""
	} else if r.path == "" {
		r.begin()
	}
	next.path = r.path
	r.held, r.weight = append(r.held, next), r.weight+next.weight
	old := 0
	for ; old < len(r.held)-1 && r.held[old].droppable(r.weight, now); old++ {
		r.weight -= r.held[old].weight
	}
	r.held = slices.Delete(r.held, 0, old)
	// The room that a burst took would otherwise stay taken on an idle node.
	if len(r.held) < cap(r.held)/4 {
		r.held = slices.Clone(r.held)
	}
	return r.path
}

// changesNothing picks out the Steps that pods make by coming and going on a healthy node.
// A replay comes to the same state without them.
func (r *Recorder) changesNothing(step Step) bool {
	const period = time.Second
	quiet := len(step.Input.Outcomes)+len(step.Input.Requests)+len(step.Decision.Finished) == 0
	return quiet && step.Decision.Calm && r.last.Decision.Calm && step.Settings == r.last.Settings &&
		step.Input.Now.Sub(r.last.Input.Now) < period && r.last.Input.Now.Sub(r.lastEvent) >= leadOut
}

// begin gives the lead-in to a new recording. It needs r.mu held.
func (r *Recorder) begin() {
	r.path = filepath.Join(r.directory, time.Now().UTC().Format(nameLayout))
	for i := range r.held {
		if r.held[i].path == "" {
			r.held[i].path = r.path
		}
	}
}

func touchesPod(action eviction.Action) bool { return action.Pod.UID != "" }

func countMet(decision eviction.Decision) (count int) {
	for _, status := range decision.Thresholds {
		if status.Met {
			count++
		}
		if status.Tripped {
			count++
		}
	}
	return count
}

func weightOf(step, before Step) int {
	weight := stepWeight
	if !sameUsage(step, before) {
		weight += len(step.Input.Summary.Pods)
	}
	if !samePods(step, before) {
		weight += len(step.Input.Pods)
	}
	for _, status := range step.Decision.Thresholds {
		if status.Reason != nil {
			weight += len(status.Reason.Ranking) / 3
		}
	}
	return weight
}

// Run writes the episodes until the context ends.
func (r *Recorder) Run(ctx context.Context) {
	// Steps come by the thousand near a crossing, and writing them can wait until it is past.
	const batchInterval = 100 * time.Millisecond
	writeBatch := func() {
		wait.Sleep(ctx, batchInterval)
		steps, current := r.take()
		for _, step := range steps {
			r.writer.write(step)
		}
		if r.writer.path != current {
			r.writer.close()
		} else if r.writer.full() {
			r.rotate(current)
		}
	}
	r.added.Serve(ctx, writeBatch)
	writeBatch()
	r.writer.close()
}

// take returns the Steps that belong to an episode, and the path of the one under way.
func (r *Recorder) take() (steps []heldStep, current string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.held = slices.DeleteFunc(r.held, func(step heldStep) bool {
		if step.path != "" {
			steps, r.weight = append(steps, step), r.weight-step.weight
		}
		return step.path != ""
	})
	return steps, r.path
}

// rotate has a long episode go on in a new file.
func (r *Recorder) rotate(full string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.path == full {
		r.begin()
	}
}
