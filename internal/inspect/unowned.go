package inspect

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/sys/dirtree"
	"github.com/evictd/evictd/internal/sys/wait"
	"github.com/evictd/evictd/stats"
)

const (
	// surveyTimeout is how long a survey may take, and keep the next one waiting.
	surveyTimeout = 20 * time.Second
	// surveyWait is how long a report waits before it gives what has been found so far.
	surveyWait = 2 * time.Second
	// A survey's result stands for surveyRest times as long as it took.
	surveyRest = 10
	heapsShown = 8
)

// surveyor looks for the directories that belong to no pod, on one filesystem at a time.
type surveyor struct {
	ctx  context.Context
	slot chan struct{}

	mu     sync.Mutex
	latest map[surveyed]survey
}

type surveyed struct {
	mount    string
	device   uint64
	resource eviction.Resource
}

type survey struct {
	*dirtree.Survey
	call *wait.Call[span]
}

type span struct{ began, ended stats.Instant }

// start returns the last survey if it is recent or at work, so that a hung disk costs one thread.
func (s *surveyor) start(of surveyed, maxAge time.Duration, excluded func() []string) survey {
	s.mu.Lock()
	defer s.mu.Unlock()
	if last, made := s.latest[of]; made {
		if took, _ := last.call.Result(); took.ended == 0 || stats.Now().Sub(took.ended) < max(maxAge, surveyRest*took.ended.Sub(took.began)) {
			return last
		}
	}
	next := dirtree.NewSurvey(of.mount, of.resource == eviction.Inodes)
	s.latest[of] = survey{next, wait.Go(func() (span, error) {
		s.slot <- struct{}{}
		ctx, cancel := context.WithTimeout(s.ctx, surveyTimeout)
		defer cancel()
		context.AfterFunc(ctx, func() { <-s.slot })
		began := stats.Now()
		err := next.Run(ctx, excluded())
		return span{began, stats.Now()}, err
	})}
	return s.latest[of]
}

func (s survey) report(ctx context.Context, into *Unowned) {
	took, err := s.call.Wait(ctx)
	heaps, skipped := s.Largest(heapsShown)
	if into.Directories = append(into.Directories, heaps...); took.ended == 0 {
		into.Partial = "the search is still under way"
		return
	}
	switch into.Measured = wall(took.ended); {
	case errors.Is(err, context.DeadlineExceeded):
		into.Partial = fmt.Sprintf("the search was stopped after %s", surveyTimeout)
	case err != nil:
		into.Partial = err.Error()
	case skipped:
		into.Partial = "some directories are too deep or too many"
	}
}

// unowned reports on the filesystems that the query asks for.
func (n *Inspector) unowned(ctx context.Context, query StatusQuery, signals []Signal, summary *stats.Summary, pods []runtime.Entry) []Unowned {
	maxAge, timeout := time.Second, surveyWait
	if query.Line != "" {
		maxAge, timeout = liveDiskAge, liveTimeout
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()

	reports := []Unowned{}
	for _, signal := range signals {
		resource := signal.Signal.Resource()
		wanted := query.Directories != "" && signal.Met() || query.Directories == DirectoriesAlways && resource == eviction.Storage
		// A filesystem with no reading may be hung.
		if !wanted || signal.Mount == "" || signal.Available == nil {
			continue
		}
		filesystem, _ := summary.Filesystem(signal.Signal.Filesystem())
		report := Unowned{
			Mount: signal.Mount, Resource: resource, Directories: []dirtree.Heap{}, Withheld: !query.Trusted,
			Amount: remainder(*signal.Capacity-*signal.Available, n.lineup(signal.Signal, summary, runtime.PodsOf(pods))),
		}
		if query.Trusted {
			excluded := func() []string { return directoriesOf(pods, summary, filesystem.Device) }
			n.surveyor.start(surveyed{signal.Mount, filesystem.Device, resource}, maxAge, excluded).report(ctx, &report)
		}
		reports = append(reports, report)
	}
	return reports
}

func remainder(used int64, ranking []eviction.Rank) *int64 {
	for _, rank := range ranking {
		if rank.Usage == nil {
			return nil
		}
		used = max(used-*rank.Usage, 0)
	}
	return &used
}

// directoriesOf resolves links only for a pod that has files on the device, as another's may
// lead to a hung mount.
func directoriesOf(pods []runtime.Entry, summary *stats.Summary, device uint64) (paths []string) {
	for _, entry := range pods {
		for _, directory := range entry.Target.Directories {
			if directory.Resolve && summary.Pods[entry.Pod.UID].Disk.On(device).Inodes.Amount > 0 {
				directory.Path = dirtree.ResolveTrusted(directory.Path)
			}
			paths = append(paths, directory.Path)
		}
	}
	return paths
}
