package main

import (
	"errors"
	"fmt"
	"regexp"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/evictd/evictd/test/node"
)

const (
	// Each service gets so many, whatever became of the earlier ones.
	requestsPerSecond = 10
	requestTimeout    = 5 * time.Second

	// Each reading also feeds earlyoom, which kills again if it finds an old one after a kill.
	readingPeriod = 5 * time.Millisecond
	// longestGap is between two readings. After a longer one the trial does not count.
	longestGap = time.Second
)

var noSpace = regexp.MustCompile(`(?i)no space left on device`)

// drive makes a service's requests for the whole window. The node is unhealthy while an innocent fails them.
func (t *trial) drive(s service) {
	period := time.Duration(s.batch) * time.Second / requestsPerSecond
	var requests sync.WaitGroup
	for serial := range int(window / period) {
		due := time.Duration(serial) * period
		t.sleepUntil(due)
		requests.Go(func() {
			finished := s.ask(t, serial)
			t.mu.Lock()
			defer t.mu.Unlock()
			t.result.Requests.add(tally{finished, s.batch})
			if finished < s.batch && t.innocent(s.name) {
				t.unhealthy = append(t.unhealthy, spell{due, due + period})
			}
		})
	}
	requests.Wait()
}

// watch reads what the node has left, from outside it, until it is stopped.
func (t *trial) watch() (stop func()) {
	r, capacity := t.result, t.node.Space("/var/lib").Capacity
	done := make(chan struct{})
	var watcher sync.WaitGroup
	watcher.Go(func() {
		runtime.LockOSThread()                                      // For good, so that the thread ends with its priority.
		_ = unix.Setpriority(unix.PRIO_PROCESS, unix.Gettid(), -20) // Without it a gap is likelier.
		ticker := time.NewTicker(readingPeriod)
		defer ticker.Stop()
		for last := time.Duration(0); ; {
			memory, memoryErr := t.memoryLeft()
			disk, diskErr := t.diskLeft()
			pids, pidsErr := t.node.Node.PIDsUsed()
			if err := errors.Join(memoryErr, diskErr, pidsErr); err != nil {
				t.Error(err)
				return
			}
			if last == 0 {
				r.FirstMemory, r.LeastMemory, r.FirstDisk, r.LeastDisk = memory, memory, disk, disk
			}
			r.LeastMemory, r.LeastDisk = min(r.LeastMemory, memory), min(r.LeastDisk, disk)
			r.DiskFull, r.ForksFailed = r.LeastDisk < node.MiB, r.ForksFailed || pids >= nodePIDs
			now := time.Since(t.began)
			if memory < healthyMemory || float64(disk) < healthyDiskShare*float64(capacity) || float64(nodePIDs-pids) < healthyPIDShare*nodePIDs {
				t.mu.Lock()
				t.unhealthy = append(t.unhealthy, spell{last, now})
				t.mu.Unlock()
			}
			if now-last > longestGap {
				t.tooBusy = fmt.Sprintf("the machine is too busy: the node went unread for %v", now-last)
			}
			last = now
			select {
			case <-done:
				return
			case <-ticker.C:
			}
		}
	})
	return sync.OnceFunc(func() {
		close(done)
		watcher.Wait()
	})
}
