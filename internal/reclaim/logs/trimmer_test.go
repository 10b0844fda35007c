package logs

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/gc"
	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/sys/logtrim"
	"github.com/evictd/evictd/pod"
	"github.com/evictd/evictd/stats"
)

const (
	mebibyte = 1 << 20
	device   = 7
)

// disk has real logs of so many MiB, and as much available as has been freed of them. Its daemon fails to list
// all but the running containers.
type disk struct {
	runtime.Runtime
	directory string
	sizes     map[string]int
}

func (disk) Status() runtime.Status { return runtime.Status{} }

func (d disk) Logs(context.Context) (logs []runtime.ContainerLog, _ error) {
	for name := range d.sizes {
		logs = append(logs, runtime.ContainerLog{Pod: pod.Ref{Namespace: "docker", Name: name}, Log: logtrim.Log{Directory: d.directory, Path: name}})
	}
	return logs, errors.New("the daemon hangs")
}

func (d disk) write(t *testing.T, name, text string) {
	if err := os.WriteFile(filepath.Join(d.directory, name), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func (d disk) measure(context.Context, string) (stats.Filesystem, error) {
	filesystem := stats.Filesystem{Device: device}
	for name, size := range d.sizes {
		info, err := os.Stat(filepath.Join(d.directory, name))
		if err != nil {
			return filesystem, err
		}
		filesystem.Bytes.Available += int64(size*mebibyte) - info.Size()
	}
	return filesystem, nil
}

func start(t *testing.T, keep int64, dryRun bool, goal gc.Goal) (*Trimmer, disk, chan Trim) {
	d, trims := disk{directory: t.TempDir(), sizes: map[string]int{"small": 1, "medium": 2, "large": 3, "huge": 4}}, make(chan Trim, 100)
	line := `{"log":"` + strings.Repeat("x", 1013) + "\"}\n"
	for name, size := range d.sizes {
		d.write(t, name, strings.Repeat(line, size<<10))
	}
	var workers sync.WaitGroup
	t.Cleanup(workers.Wait)
	return Start(t.Context(), Config{
		Daemons:  []*runtime.Instance{{Parts: runtime.Parts{Runtime: d, Logs: d}}},
		Settings: func() (int64, bool) { return keep, dryRun }, Goals: func() []gc.Goal { return []gc.Goal{goal} },
		Measure: d.measure, Record: func(trim Trim) { trims <- trim }, Spawn: workers.Go,
	}), d, trims
}

func shortBy(mebibytes int64) gc.Goal {
	return gc.Goal{Device: device, Signal: eviction.NodeFsAvailable, Amount: mebibytes * mebibyte}
}

func TestLargestLogsGoUntilTheGoalIsMet(t *testing.T) {
	for name, c := range map[string]struct {
		keep    int64
		dryRun  bool
		goal    gc.Goal
		trimmed []string
		more    bool
	}{
		"enough":       {10_000, false, shortBy(5), []string{"huge", "large"}, true},
		"not enough":   {10_000, false, shortBy(50), []string{"huge", "large", "medium"}, false},
		"dry run":      {10_000, true, shortBy(5), []string{"huge", "large"}, true},
		"off":          {0, false, shortBy(5), nil, false},
		"another disk": {10_000, false, gc.Goal{Device: device + 1, Signal: eviction.NodeFsAvailable, Amount: mebibyte}, nil, false},
		"inodes":       {10_000, false, gc.Goal{Device: device, Signal: eviction.NodeFsInodesFree, Amount: mebibyte}, nil, false},
	} {
		t.Run(name, func(t *testing.T) {
			trimmer, d, trims := start(t, c.keep, c.dryRun, c.goal)
			more := trimmer.Trim(t.Context())
			var trimmed []string
			for len(trims) > 0 {
				trimmed = append(trimmed, (<-trims).Pod.Name)
			}
			filesystem, _ := d.measure(t.Context(), "")
			if changed := filesystem.Bytes.Available > 0; !slices.Equal(trimmed, c.trimmed) || more != c.more || changed != (trimmed != nil && !c.dryRun) {
				t.Errorf("trimmed %q, more is %t, and %d bytes were freed", trimmed, more, filesystem.Bytes.Available)
			}
		})
	}
}

func TestLogThatFailsIsNamedAndPassedOver(t *testing.T) {
	trimmer, d, trims := start(t, 10_000, false, shortBy(50))
	d.write(t, "huge", strings.Repeat("x", 4*mebibyte))
	trimmer.Notice()
	if failed, next := <-trims, <-trims; failed.Err == nil || next.Err != nil || next.Pod.Name != "large" {
		t.Errorf("the trims are %+v and %+v", failed, next)
	}
	<-trims
	if trimmer.Trim(t.Context()); len(trims) > 0 {
		t.Errorf("it was tried again at once: %+v", <-trims)
	}
	if got := trimmer.Warnings(); !slices.Equal(got, []string{"cannot trim the log of docker/huge: there is no whole line near its end"}) {
		t.Errorf("the warnings are %q", got)
	}
}
