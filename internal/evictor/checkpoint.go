package evictor

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/journal"
	"github.com/evictd/evictd/internal/sys/jsonfile"
	"github.com/evictd/evictd/pod"
	"github.com/evictd/evictd/stats"
)

const (
	checkpointFile    = "checkpoint.json"
	checkpointVersion = 1
	checkpointPeriod  = time.Second
	// unsavedKept is how many records the checkpoint holds for a history that cannot be written.
	unsavedKept = 100
)

// checkpoint is what a restart within the same boot carries on from.
type checkpoint struct {
	// Boot tells one boot from another, where the run directory outlasts them.
	Boot     string         `json:"boot"`
	State    eviction.State `json:"state"`
	Underway []Eviction     `json:"underway,omitempty"`
	// Unsaved has the records that may not have reached the history file.
	Unsaved []journal.Record `json:"unsaved,omitempty"`
}

// Open returns an evictor that has taken over the evictions of an earlier agent, and the core's
// state to go on from. Its workers start with the first Step, and end with the context.
func Open(ctx context.Context, config Config) (*Evictor, eviction.State) {
	e := &Evictor{Config: config, life: ctx, records: map[string]*record{}, rejected: map[string]*record{}, hookSlots: make(chan struct{}, hookSlots)}
	e.changed.L = &e.mu
	stored, err := jsonfile.Load[checkpoint](filepath.Join(e.RunDir, checkpointFile), checkpointVersion)
	if err != nil {
		e.Log.Warn("set a damaged checkpoint aside; timers start afresh", "error", err)
	}
	sameBoot := stored.Boot == e.BootID
	if !sameBoot {
		stored.State = eviction.State{}
	}
	for _, record := range stored.Unsaved {
		e.History.Add(record)
	}
	for _, underway := range stored.Underway {
		r, awaited := &record{Eviction: underway}, slices.Contains(stored.State.Evicting(), underway.UID)
		// The core's first Step says how an eviction that it waits for goes on.
		if !r.Finished && !awaited {
			r.abandonHook()
			e.History.Add(r.Record)
			r.Finished = true
		}
		r.announced = !stored.State.Asking(r.UID) || r.Phase != Asking && r.Phase != ""
		// A daemon that was not seen to fail may have taken the stop, and a user may since have
		// started the container again.
		r.Acknowledged = r.Acknowledged || !r.Unreachable
		if sameBoot && (!r.Finished || r.Killed || r.Phase.stopped()) {
			if r.Finished && r.Phase == Killing {
				r.enter(Confirming)
			}
			e.add(r)
		}
	}
	e.takeOverKubernetesVictims()
	return e, stored.State.Restarted()
}

// Checkpoint saves the state if it or an eviction has changed, and each second while a condition
// has timers running. It writes nothing while the node is healthy and stays so.
func (e *Evictor) Checkpoint(state *eviction.State, changed, timing bool) {
	e.mu.Lock()
	due := changed || e.dirty || (timing || e.saveErr != nil) && stats.Now().Sub(e.saved) >= checkpointPeriod
	e.mu.Unlock()
	if due {
		e.save(state)
	}
}

// saveBriefly is for a kill that waits. The Step's own Checkpoint then stores the rest.
func (e *Evictor) saveBriefly(state *eviction.State) {
	e.save(new(state.Brief()))
	e.mu.Lock()
	defer e.mu.Unlock()
	e.dirty = true
}

func (e *Evictor) save(state *eviction.State) {
	e.mu.Lock()
	stored := checkpoint{Boot: e.BootID, State: *state, Unsaved: e.History.Unsaved(unsavedKept)}
	for _, r := range e.sorted() {
		stored.Underway = append(stored.Underway, r.Eviction)
	}
	e.dirty = false
	e.mu.Unlock()
	err := jsonfile.Write(filepath.Join(e.RunDir, checkpointFile), checkpointVersion, stored)
	if e.saved = stats.Now(); err == nil && e.takenOver != "" {
		err, e.takenOver = os.Remove(e.takenOver), ""
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.saveErr = err
}

// Sources returns the health of what the evictor stores.
func (e *Evictor) Sources() []stats.Source {
	e.mu.Lock()
	defer e.mu.Unlock()
	return []stats.Source{{Name: "history", Err: e.History.Check()}, {Name: "checkpoint", Err: e.saveErr}}
}

// kubernetesVictim is an entry of kubernetes-victims.json, in which release f4a4cba kept the pods
// that it had yet to delete.
type kubernetesVictim struct {
	Pod       pod.Ref `json:"pod"`
	Message   string  `json:"message"`
	Disrupted bool    `json:"disrupted"`
}

func (e *Evictor) takeOverKubernetesVictims() {
	path := filepath.Join(e.RunDir, "kubernetes-victims.json")
	victims, err := jsonfile.Load[[]kubernetesVictim](path, 1)
	if err != nil {
		e.Log.Warn("set aside a damaged list of pods to delete", "error", err)
	}
	if victims != nil {
		e.takenOver, e.dirty = path, true
	}
	for _, v := range victims {
		r := e.records[v.Pod.UID]
		if r == nil {
			r = &record{Eviction: Eviction{Record: journal.Record{Ref: v.Pod, Message: v.Message}, Finished: true}}
			r.enter(Confirming)
			e.add(r)
		} else if r.Phase == "" {
			r.enter(Killing)
		}
		r.Runtime, r.Killed, r.Disrupted = "kubernetes", true, v.Disrupted
	}
}
