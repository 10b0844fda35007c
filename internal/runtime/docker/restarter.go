package docker

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/sys/jsonfile"
	"github.com/evictd/evictd/internal/sys/wait"
	"github.com/evictd/evictd/pod"
)

const (
	restartsVersion = 1
	// maxRestarts bounds the victims that are remembered, and restartsKept is for how long, unless they wait.
	// That outlasts the longest grace.
	maxRestarts  = 1024
	restartsKept = 48 * time.Hour
	// The backoff doubles from the first to the longest, and starts afresh for a victim that had run for the longest.
	firstBackoff   = 5 * time.Second
	longestBackoff = time.Hour
	// startInterval is the least between two starts, so that a shortage which one brings back holds up the others.
	startInterval = 5 * time.Second
	// restartPoll is the pause between two looks while a victim waits.
	restartPoll = 500 * time.Millisecond
	// observationAge is the age at which a decision no longer tells the state of the node. A calm node has one every 3 s.
	observationAge = 10 * time.Second
)

// restartPhase is how far a victim is on its way back.
type restartPhase string

const (
	restartStopping restartPhase = "stopping"
	restartWaiting  restartPhase = "waiting"
	// restartOver is for a victim that has been started or never will be. It is remembered for its backoff.
	restartOver restartPhase = "over"
)

// restart is the stored record of a container's latest eviction. Its times are the wall clock's, as it outlasts a boot.
type restart struct {
	Pod       pod.Ref                `json:"pod"`
	Phase     restartPhase           `json:"phase"`
	Condition eviction.ConditionType `json:"condition,omitempty"`
	Priority  int32                  `json:"priority,omitempty"`
	// Since is when the eviction was noted, and then when the victim was seen to have stopped.
	Since time.Time `json:"since"`
	// Attempts counts the starts since a run last lasted, and Due is the end of the backoff.
	Attempts int       `json:"attempts,omitempty"`
	Due      time.Time `json:"due,omitzero"`
	// Always means that the eviction took away the restart policy "always".
	Always bool `json:"always,omitempty"`
	// Left is the container as the eviction leaves it.
	Left fingerprint `json:"left,omitzero"`
	// Error is that of the last start.
	Error string `json:"error,omitempty"`

	// ownStops counts the agent's stops whose signal dockerd has yet to report, and ownKill is the earliest that
	// one of them can come to SIGKILL.
	ownStops int
	ownKill  time.Time
	// ownUpdates counts the agent's updates that dockerd has yet to answer, and ownUpdated is its last answer.
	ownUpdates int
	ownUpdated time.Time
}

func (r restart) backoff() time.Duration {
	return min(firstBackoff<<min(max(r.Attempts, 0), 16), longestBackoff)
}

// restarter starts kept victims again where a rule asks for it. It is safe for concurrent use.
type restarter struct {
	daemon *daemon
	file   string
	now    func() time.Time
	wake   wait.Signal

	mu sync.Mutex
	// victims and signalled are keyed by container ID. The latter has when the daemon last asked one to end.
	victims   map[string]restart
	signalled map[string]time.Time
	// node is the latest decision, made at observed.
	node     runtime.Observation
	observed time.Time
	// unsaved means that the file is behind, and unverified that a waiting victim or its rule may have changed.
	unsaved, unverified bool
	saveErr             error

	// lastStart belongs to run.
	lastStart time.Time
}

func newRestarter(d *daemon) *restarter {
	return &restarter{daemon: d, now: time.Now, wake: wait.NewSignal(), victims: map[string]restart{}, signalled: map[string]time.Time{}}
}

// load takes over the victims of an earlier agent.
func (r *restarter) load() {
	env := r.daemon.env
	r.file = filepath.Join(env.StateDir, fmt.Sprintf("restarts-%.6x.json", sha256.Sum256([]byte(env.Instance.Endpoint))))
	stored, err := jsonfile.Load[map[string]restart](r.file, restartsVersion)
	if err != nil {
		env.Log.Warn("earlier victims will not be started again", "error", err)
	}
	maps.Copy(r.victims, stored)
	r.unverified = true
}

func (r *restarter) run(ctx context.Context) {
	for ctx.Err() == nil {
		pause := longestBackoff
		if r.step(ctx) {
			pause = restartPoll
		}
		_ = r.wake.Wait(ctx, pause)
	}
	r.save()
}

// step starts at most one victim, and reports whether work is left.
func (r *restarter) step(ctx context.Context) (busy bool) {
	r.save()
	r.verifyAll(ctx)
	if id, victim, due := r.next(); due {
		r.start(ctx, id, victim)
	}
	return !r.save() || len(r.waiting()) > 0
}

// next returns the victim of the highest priority that may start now.
func (r *restarter) next() (id string, victim restart, due bool) {
	waiting := r.waiting()
	ids := slices.SortedFunc(maps.Keys(waiting), func(a, b string) int {
		return cmp.Or(cmp.Compare(waiting[b].Priority, waiting[a].Priority), waiting[a].Since.Compare(waiting[b].Since), cmp.Compare(a, b))
	})
	i := slices.IndexFunc(ids, func(id string) bool { return r.obstacle(waiting[id]) == "" })
	if i < 0 || r.now().Sub(r.lastStart) < startInterval {
		return "", restart{}, false
	}
	return ids[i], waiting[ids[i]], true
}

// obstacle says what a victim waits for, if anything. A full disk holds back only its own victims, since it may
// stay full for good, and the others would be running had they not been evicted.
func (r *restarter) obstacle(victim restart) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case !r.node.Ready || r.now().Sub(r.observed) > observationAge:
		return "once the node has been read"
	case r.node.DryRun:
		return "after the dry run"
	case r.node.Cordoned:
		return "after the drain"
	}
	for _, c := range r.node.Conditions {
		if c.Type == victim.Condition && c.Status != eviction.False || c.Type != eviction.DiskPressure && c.Status == eviction.True {
			return fmt.Sprintf("once %s is over", c.Type)
		}
	}
	// More than the whole backoff is left only if the clock has been set back.
	if left := victim.Due.Sub(r.now()); left > 0 && left <= victim.backoff() {
		return fmt.Sprintf("after a backoff of %s", victim.backoff())
	}
	return ""
}

func (r *restarter) waiting() map[string]restart {
	r.mu.Lock()
	defer r.mu.Unlock()
	waiting := maps.Clone(r.victims)
	maps.DeleteFunc(waiting, func(_ string, victim restart) bool { return victim.Phase != restartWaiting })
	return waiting
}

// update changes a victim's record, unless a later eviction has replaced it.
func (r *restarter) update(id, uid string, change func(*restart)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if victim, known := r.victims[id]; known && victim.Pod.UID == uid {
		change(&victim)
		r.victims[id], r.unsaved = victim, true
		r.wake.Send()
	}
}

// save reports whether the file is up to date. It is not while the disk is full, and is then tried at each step.
func (r *restarter) save() bool {
	r.mu.Lock()
	if !r.unsaved {
		r.mu.Unlock()
		return true
	}
	victims := maps.Clone(r.victims)
	r.unsaved = false
	r.mu.Unlock()

	err := jsonfile.Write(r.file, restartsVersion, victims)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.saveErr, r.unsaved = err, r.unsaved || err != nil
	return !r.unsaved
}

func (r *restarter) warnings() (warnings []string) {
	for _, victim := range r.waiting() {
		warning := fmt.Sprintf("%s was evicted, and is to be started again %s", victim.Pod, cmp.Or(r.obstacle(victim), "shortly"))
		if victim.Error != "" {
			warning += "; the last attempt failed: " + victim.Error
		}
		warnings = append(warnings, warning)
	}
	slices.Sort(warnings)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.saveErr != nil && len(warnings) > 0 {
		warnings = append(warnings, "a restart of the agent would forget the victims that are to be started: "+r.saveErr.Error())
	}
	return warnings
}
