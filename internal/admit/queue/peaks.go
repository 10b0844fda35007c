package queue

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/evictd/evictd/internal/sys/jsonfile"
	"github.com/evictd/evictd/internal/sys/wait"
	"github.com/evictd/evictd/pod"
)

const (
	peaksVersion = 1
	// peaksKept is how many runs a size goes by, so that one which failed early does not shrink it.
	peaksKept = 5
	maxKeys   = 4096
	// headroomShare is added to a peak, as a divisor, since no two runs are alike.
	headroomShare = 16
	// leastPeak stands for that of a job which ended between two looks.
	leastPeak = 16 << 20
	// savePeriod spaces the writes on a machine that ends many jobs a second.
	savePeriod = 5 * time.Second
)

var digits = regexp.MustCompile(`[0-9]+`)

// keysOf returns what a job's peak is filed under, the most telling first. The last is all of the user's jobs.
func keysOf(user uint32, ref pod.Ref, command string) []string {
	owner := fmt.Sprint(user)
	keys := []string{owner + " name " + ref.String()}
	if command != "" {
		keys = []string{owner + " job " + ref.String() + " " + command, keys[0], owner + " command " + command}
	}
	// Runners number their jobs, as in build-4711.
	return append(keys, owner+" series "+digits.ReplaceAllString(ref.String(), "#"), owner)
}

type peakHistory struct {
	Bytes []int64   `json:"bytes"`
	Last  time.Time `json:"last"`
}

// peaks remembers how much memory earlier jobs took. It is safe for concurrent use.
type peaks struct {
	path    string
	log     *slog.Logger
	changed wait.Signal

	mu    sync.Mutex
	byKey map[string]peakHistory
}

func openPeaks(path string, log *slog.Logger) *peaks {
	p := &peaks{path: path, log: log, changed: wait.NewSignal(), byKey: map[string]peakHistory{}}
	stored, err := jsonfile.Load[map[string]peakHistory](path, peaksVersion)
	if err != nil {
		log.Warn("the peaks of earlier jobs are damaged; starting afresh and setting the file aside", "error", err)
	}
	maps.Copy(p.byKey, stored)
	return p
}

// size goes by the first of the keys that has any peak, and is zero if none has.
func (p *peaks) size(keys []string) int64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, key := range keys {
		if bytes := p.byKey[key].Bytes; len(bytes) > 0 {
			peak := slices.Max(bytes)
			return peak + peak/headroomShare
		}
	}
	return 0
}

func (p *peaks) add(keys []string, peak int64, now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, key := range keys {
		earlier := p.byKey[key].Bytes
		p.byKey[key] = peakHistory{slices.Concat(earlier[max(len(earlier)+1-peaksKept, 0):], []int64{peak}), now}
	}
	if len(p.byKey) > maxKeys {
		byAge := slices.SortedFunc(maps.Keys(p.byKey), func(a, b string) int { return p.byKey[a].Last.Compare(p.byKey[b].Last) })
		for _, key := range byAge[:len(byAge)-maxKeys*3/4] {
			delete(p.byKey, key)
		}
	}
	p.changed.Send()
}

// run saves the changes until the context ends. Nothing waits for the disk.
func (p *peaks) run(ctx context.Context) {
	failed := false
	save := func() {
		p.mu.Lock()
		all := maps.Clone(p.byKey)
		p.mu.Unlock()
		err := jsonfile.Write(p.path, peaksVersion, all)
		if err != nil && !failed {
			p.log.Warn("cannot save the peaks of jobs", "error", err)
		}
		failed = err != nil
	}
	p.changed.Serve(ctx, func() {
		save()
		_ = wait.Sleep(ctx, savePeriod)
	})
	// Serve may have left a signal untaken.
	if len(p.changed) > 0 {
		save()
	}
}
