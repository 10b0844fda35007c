// Package writes says who is making a filesystem grow. It follows fanotify's events, sizes the files that they
// name, and charges each file's net growth to the process that wrote it.
//
// Every figure is a lower bound. What is lost to a full table or queue, or has no certain writer, is charged to nobody.
package writes

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/evictd/evictd/internal/sys/extents"
	"github.com/evictd/evictd/internal/sys/process"
	"github.com/evictd/evictd/internal/sys/wait"
)

const (
	// The kernel merges one process's events on one file, so a pause between readings saves work. Its queue of 16,384
	// lasts through either pause at 250,000 new files a second.
	busyPause = 10 * time.Millisecond
	idlePause = 20 * time.Millisecond
	// freshReport is the age up to which Sync asks for no new reading.
	freshReport = time.Millisecond
	// unseenGrowth is how much a filesystem must gain with no event before mappings are searched for, at most once
	// in searchPause and for a tenth of the time.
	unseenGrowth = 2 << 20
	searchPause  = 200 * time.Millisecond
	searchRest   = 10
)

// Watcher watches one filesystem. It is safe for concurrent use.
type Watcher struct {
	stop           context.CancelFunc
	due, searchDue wait.Signal
	mappings       chan []mapping
	homes          homes
	report         atomic.Pointer[report]
	detached       atomic.Bool

	// mu guards the rest, and is held through system calls.
	mu          sync.Mutex
	group       group
	filesystem  *filesystem
	directories directories
	writers     writers
	ledger      ledger
	reflinks    bool
	began       time.Time
	buffer      []byte
	// changed has the files to size in this round, and polled those to size in every round.
	changed, polled []*file
	// misplaced means that a home has been added, or a directory moved, in this round.
	misplaced bool
	// deletions has this round's, by PID.
	deletions map[int]*deletions
	// doubted counts the files of unknown size that each cgroup may have lost in this round.
	doubted   map[string]int64
	unmutedAt time.Time
	rest      rest
	// searchedFrom is the low mark of the unseen use since the last search for mappings.
	searchedFrom int64
	// placedAt and markedAt are when the accounts' paths were last worked out, and their periods last ended.
	placedAt, markedAt time.Time
}

// Start watches the filesystem whose superblock has that device. It needs Linux 5.9, CAP_SYS_ADMIN and
// CAP_DAC_READ_SEARCH, and a filesystem that has file handles.
func Start(device uint64) (*Watcher, error) {
	filesystem, err := findFilesystem(device)
	if err != nil {
		return nil, err
	}
	g, err := newGroup()
	if err != nil {
		return nil, err
	}
	now := time.Now()
	used, err := filesystem.used()
	err = errors.Join(err, filesystem.mark(g, unix.FAN_MARK_ADD, watched))
	// Before the first round, which holds and releases the mounts too.
	filesystem.release()
	if err != nil {
		_ = unix.Close(int(g))
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	w := &Watcher{
		stop: stop, due: wait.NewSignal(), searchDue: wait.NewSignal(), mappings: make(chan []mapping, 1), homes: homes{device: device},
		group: g, filesystem: filesystem, directories: directories{filesystem, map[handle]*directory{}}, ledger: newLedger(now),
		writers:  writers{identify: func(pid int) (process.Identity, bool) { return process.Identify("/proc", pid) }},
		reflinks: extents.Reflinks(filesystem.views[0].Type), began: now, markedAt: now, buffer: make([]byte, 64<<10),
		deletions: map[int]*deletions{}, doubted: map[string]int64{}, searchedFrom: used.Bytes, rest: rest{unheardFrom: used.Bytes},
	}
	w.ledger.leastUnseen = used
	first := &report{at: now, next: make(chan struct{})}
	w.writers.forks, first.forksErr = openForkLog()
	w.report.Store(first)
	go w.run(ctx)
	go w.searchMappings(ctx)
	return w, nil
}

// Close ends the watch. It does not wait for a disk that hangs.
func (w *Watcher) Close() { w.stop() }

// Detached reports whether the filesystem is no longer where it was. Another may have its device by now.
func (w *Watcher) Detached() bool { return w.detached.Load() }

func (w *Watcher) run(ctx context.Context) {
	for pause := busyPause; w.due.Wait(ctx, pause) == nil; {
		if pause = idlePause; w.round(time.Now()) {
			pause = busyPause
		}
	}
	_ = unix.Close(int(w.group))
	if w.writers.forks != nil {
		w.writers.forks.close()
	}
}

// searchMappings has a goroutine of its own, since reading a process's mappings waits for its lock.
func (w *Watcher) searchMappings(ctx context.Context) {
	search := mappingSearch{device: w.filesystem.device}
	w.searchDue.Serve(ctx, func() {
		began := time.Now()
		select {
		case w.mappings <- search.run():
		case <-ctx.Done():
		}
		wait.Sleep(ctx, max(searchPause, searchRest*time.Since(began)))
	})
}

// Sync returns when the writes made before the call are in the accounts, or after the timeout.
func (w *Watcher) Sync(timeout time.Duration) {
	asked, homes, deadline := time.Now().Add(-freshReport), w.homes.count(), time.After(timeout)
	for last := w.report.Load(); last.at.Before(asked) || last.homes < homes; last = w.report.Load() {
		w.due.Send()
		select {
		case <-last.next:
		case <-deadline:
			return
		}
	}
}
