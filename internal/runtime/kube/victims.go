package kube

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/evictd/evictd/internal/sys/jsonfile"
	"github.com/evictd/evictd/pod"
)

const (
	victimsFile    = "kubernetes-victims.json"
	victimsVersion = 1
)

// verdict is what the API server must be told of a pod that is killed. It is stored, so that
// an agent that is restarted carries on.
type verdict struct {
	Pod     pod.Ref `json:"pod"`
	Message string  `json:"message"`
	// Disrupted means that the pod gets the condition DisruptionTarget.
	Disrupted bool `json:"disrupted"`
}

// victim is a pod that must end, and that the kubelet may not have let go of yet.
type victim struct {
	verdict
	// due puts the deletion off, for as long as the node stays closed.
	due time.Time
	// note, if set, adds to the record of the eviction.
	note func(string)

	// tried is closed after the first attempt to tell the API server, whose result is firstErr.
	tried    chan struct{}
	firstErr error
	// down is closed once the containers are to be killed whenever they appear.
	down     chan struct{}
	markDown func()

	// The mutex of the victims guards these.
	pursued bool
	deleted time.Time
	err     error
}

// victims is safe for concurrent use. Its mutex comes after the runtime's.
type victims struct {
	runtime *Runtime
	dryRun  func() bool
	path    string
	added   nudge

	mu    sync.Mutex
	byUID map[string]*victim
}

func newVictims(r *Runtime, dryRun func() bool) *victims {
	return &victims{runtime: r, dryRun: dryRun, path: filepath.Join(r.config.RunDir, victimsFile), added: newNudge(), byUID: map[string]*victim{}}
}

// resume takes up the victims of an earlier agent.
func (vs *victims) resume() {
	verdicts, err := jsonfile.Read[[]verdict](vs.path, victimsVersion)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		vs.runtime.config.Log.Warn("set aside a damaged list of pods to delete", "error", errors.Join(err, os.Rename(vs.path, jsonfile.AsideName(vs.path))))
	}
	if vs.dryRun() {
		return
	}
	for _, v := range verdicts {
		vs.condemn(v, time.Time{}, nil).markDown()
	}
}

// condemn begins to tell the API server, unless that has begun.
func (vs *victims) condemn(sentence verdict, due time.Time, note func(string)) *victim {
	vs.mu.Lock()
	defer vs.mu.Unlock()
	v := vs.byUID[sentence.Pod.UID]
	if v == nil {
		v = &victim{verdict: sentence, due: due, note: note, tried: make(chan struct{}), down: make(chan struct{})}
		v.markDown = sync.OnceFunc(func() { close(v.down) })
		vs.byUID[sentence.Pod.UID] = v
		vs.save()
		vs.added.send()
	}
	return v
}

// save needs vs.mu held. The file is in memory, and does not hold up a kill.
func (vs *victims) save() {
	verdicts := make([]verdict, 0, len(vs.byUID))
	for _, v := range vs.byUID {
		verdicts = append(verdicts, v.verdict)
	}
	if err := jsonfile.Write(vs.path, victimsVersion, verdicts); err != nil {
		vs.runtime.config.Log.Warn("a restart would forget the pods that are yet to be deleted", "error", err)
	}
}

// keepDown does nothing to a pod that was not condemned.
func (vs *victims) keepDown(uid string) {
	vs.mu.Lock()
	defer vs.mu.Unlock()
	if v := vs.byUID[uid]; v != nil {
		v.markDown()
	}
}

func (vs *victims) keptDown(uid string) bool {
	vs.mu.Lock()
	defer vs.mu.Unlock()
	return vs.byUID[uid] != nil && isClosed(vs.byUID[uid].down)
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func (vs *victims) run(ctx context.Context) {
	var pursuits sync.WaitGroup
	defer pursuits.Wait()
	vs.added.serve(ctx, 0, func(ctx context.Context) error {
		vs.mu.Lock()
		defer vs.mu.Unlock()
		for _, v := range vs.byUID {
			if !v.pursued {
				v.pursued = true
				pursuits.Go(func() { vs.pursue(ctx, v) })
			}
		}
		return nil
	})
}

func (vs *victims) warnings() (warnings []string) {
	vs.mu.Lock()
	defer vs.mu.Unlock()
	for _, v := range vs.byUID {
		if v.err != nil {
			warnings = append(warnings, fmt.Sprintf("the containers of %s are killed whenever they start, until it can be deleted: %v", v.Pod, v.err))
		}
	}
	slices.Sort(warnings)
	return warnings
}
