// Package logs trims containers' logs while their disk is short of space.
package logs

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/gc"
	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/sys/logtrim"
	"github.com/evictd/evictd/internal/sys/superblock"
	"github.com/evictd/evictd/internal/sys/wait"
	"github.com/evictd/evictd/pod"
	"github.com/evictd/evictd/stats"
)

const (
	// listTimeout is how long a daemon may hold up the trimming of the running containers' logs. It is within the
	// time for which the core freezes a pod that grows.
	listTimeout = 2 * time.Second
	// roundPause is the pause between rounds while pressure lasts. It is well within the time for which the core
	// watches a pod grow, so that a log is not taken for a leak.
	roundPause = 2 * time.Second
	// failurePause is how long a log that could not be trimmed is left alone, and the warning of it stands.
	failurePause = 10 * time.Second
)

// Config is what a trimmer works with.
type Config struct {
	// Daemons are the instances that have Logs.
	Daemons []*runtime.Instance
	// Settings returns how much of a log is kept, or zero for all.
	Settings func() (keep int64, dryRun bool)
	// Goals returns the targets of the thresholds that have tripped.
	Goals   func() []gc.Goal
	Measure func(ctx context.Context, directory string) (stats.Filesystem, error)
	// Record is told of each attempt that freed something, failed, or was a dry run.
	Record func(Trim)
	Spawn  func(func())
}

// Trim is what was done to one log.
type Trim struct {
	Pod    pod.Ref
	Signal eviction.Signal
	// Freed is an estimate in a dry run.
	Keep, Freed int64
	DryRun      bool
	Err         error
}

// Trimmer is safe for concurrent use.
type Trimmer struct {
	Config
	life context.Context
	due  wait.Signal
	// turn is held for a round.
	turn *semaphore.Weighted

	mu sync.Mutex
	// mirrors has the logs whose copy is being kept up, with whether each has been trimmed since that last began.
	mirrors  map[logtrim.Log]bool
	failures map[logtrim.Log]failure
	readOnly []string
}

// Start returns a trimmer that works until the context ends.
func Start(ctx context.Context, config Config) *Trimmer {
	t := &Trimmer{
		Config: config, life: ctx, due: wait.NewSignal(), turn: semaphore.NewWeighted(1),
		mirrors: map[logtrim.Log]bool{}, failures: map[logtrim.Log]failure{},
	}
	if len(t.Daemons) > 0 {
		t.Spawn(t.run)
		for _, daemon := range t.Daemons {
			t.Spawn(func() { t.resumeMirrors(daemon) })
		}
	}
	return t
}

// Enabled reports whether there may be logs to trim.
func (t *Trimmer) Enabled() bool {
	keep, _ := t.Settings()
	return keep > 0 && len(t.Daemons) > 0
}

// Notice is called after each decision, and never waits. The core asks for no reclaim in a dry run, nor for a while
// after one that fell short, so the trimmer has rounds of its own as well.
func (t *Trimmer) Notice() {
	if t.Enabled() {
		t.due.Send()
	}
}

func (t *Trimmer) run() {
	t.due.Serve(t.life, func() {
		t.checkWritable()
		t.Trim(t.life)
		wait.Sleep(t.life, roundPause)
	})
}

// Trim trims the largest logs on each disk that is short of space, until it is not. It reports whether some may be
// left for that reason.
func (t *Trimmer) Trim(ctx context.Context) (more bool) {
	if !t.Enabled() || len(t.goals()) == 0 || t.turn.Acquire(ctx, 1) != nil {
		return false
	}
	defer t.turn.Release(1)
	keep, dryRun := t.Settings()
	goals := t.goals()
	// pretended is what a dry run would have freed on each device.
	pretended := map[uint64]int64{}
	candidates := t.candidates(ctx, goals, keep)
	for _, c := range candidates {
		goal, short := t.shortOf(ctx, goals, c.Directory, pretended)
		if !short {
			continue
		}
		trim := Trim{Pod: c.Pod, Signal: goal.Signal, Keep: keep, Freed: c.excess, DryRun: dryRun}
		if dryRun {
			pretended[goal.Device] += c.excess
		} else {
			trim.Freed, trim.Err = c.Trim(keep)
			t.noteOutcome(c.ContainerLog, trimming, trim.Err)
			t.keepMirror(c.ContainerLog)
			superblock.SettleBriefly(ctx, trim.Freed, c.Directory)
		}
		if trim.Freed > 0 || trim.Err != nil {
			t.Record(trim)
		}
	}
	// A log that grows always has more to give, which must not put off the eviction of whoever else fills the disk.
	return len(candidates) > 0 && !slices.ContainsFunc(candidates, func(c candidate) bool {
		_, short := t.shortOf(ctx, goals, c.Directory, pretended)
		return short
	})
}

// goals leaves out those of inodes, which a trim hardly frees.
func (t *Trimmer) goals() []gc.Goal {
	return slices.DeleteFunc(t.Goals(), func(goal gc.Goal) bool { return goal.Signal.Resource() != eviction.Storage })
}

// shortOf returns a goal that the directory's filesystem is known to fall short of.
func (t *Trimmer) shortOf(ctx context.Context, goals []gc.Goal, directory string, pretended map[uint64]int64) (gc.Goal, bool) {
	filesystem, err := t.Measure(ctx, directory)
	for _, goal := range goals {
		if err == nil && goal.Device == filesystem.Device && filesystem.Bytes.Available+pretended[goal.Device] < goal.Amount {
			return goal, true
		}
	}
	return gc.Goal{}, false
}

type candidate struct {
	runtime.ContainerLog
	excess int64
}

// candidates returns the logs that are worth trimming on the goals' disks, the largest first.
func (t *Trimmer) candidates(ctx context.Context, goals []gc.Goal, keep int64) (found []candidate) {
	pressed := map[string]bool{}
	for _, daemon := range t.Daemons {
		logs, _ := list(ctx, daemon) // The runtime reports a daemon that fails.
		for _, log := range logs {
			if _, known := pressed[log.Directory]; !known {
				filesystem, err := t.Measure(ctx, log.Directory)
				pressed[log.Directory] = err == nil && slices.ContainsFunc(goals, func(goal gc.Goal) bool { return goal.Device == filesystem.Device })
			}
			if !pressed[log.Directory] || t.rests(log.Log) {
				continue
			}
			if excess, err := log.Excess(keep); err != nil {
				t.noteOutcome(log, trimming, err)
			} else if excess > 0 {
				found = append(found, candidate{log, excess})
			}
		}
	}
	slices.SortFunc(found, func(a, b candidate) int { return cmp.Compare(b.excess, a.excess) })
	return found
}

func list(ctx context.Context, daemon *runtime.Instance) ([]runtime.ContainerLog, error) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	return daemon.Logs.Logs(ctx)
}
