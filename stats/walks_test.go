package stats

import (
	"os"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/evictd/evictd/internal/sys/wait"
)

const crowdSize = 500

// writingCrowd is many pods that are named by number, of which the first has a directory and is seen to write.
type writingCrowd struct {
	*host
	written, changes atomic.Int64
}

func newWritingCrowd(t *testing.T) *writingCrowd {
	c := &writingCrowd{host: newHost(t, Accounting{}, map[string]string{"scratch/file": ""})}
	c.config.Changed = func() { c.changes.Add(1) }
	c.config.Writers = func() map[string]Written { return map[string]Written{"0": {Bytes: c.written.Load()}} }
	targets := make([]Target, crowdSize)
	for i := range targets {
		targets[i].UID = strconv.Itoa(i)
	}
	targets[0].Directories = []Directory{{Path: filepath.Join(c.top, "scratch")}}
	c.Track(targets)
	return c
}

func (c *writingCrowd) grow() {
	check(c.t, os.WriteFile(filepath.Join(c.top, "scratch/file"), make([]byte, c.written.Add(2*leastMove)), 0o644))
}

func (c *writingCrowd) await(done func(Summary) bool) (summary Summary) {
	check(c.t, wait.Poll(c.t.Context(), time.Millisecond, func() bool {
		summary = c.Summary()
		return done(summary)
	}))
	return summary
}

func (c *writingCrowd) locked(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
}

func walked(summary Summary) (pods int) {
	for _, pod := range summary.Pods {
		if pod.Disk.Time != 0 {
			pods++
		}
	}
	return pods
}

func allWalked(summary Summary) bool { return walked(summary) == crowdSize }

func TestWriterHasARateBeforeTheCrowdIsWalked(t *testing.T) {
	c := newWritingCrowd(t)
	c.locked(func() { c.allWalks.free = 0 })
	c.MeasureDisk("", time.Hour)
	summary := c.await(func(s Summary) bool {
		if !s.Pods["0"].Disk.Repeated {
			c.grow()
			c.MeasureDisk("", time.Hour)
		}
		return s.Pods["0"].Disk.Repeated
	})
	if walked(summary) != 1 || !summary.Overtaken.Disk {
		t.Errorf("%d pods were walked, and Overtaken is %v", walked(summary), summary.Overtaken)
	}

	c.locked(func() {
		c.allWalks.free = concurrentWalks
		c.dispatch(&c.allWalks)
	})
	if c.await(allWalked).Overtaken.Disk {
		t.Error("every pod has a figure, and Overtaken is still set")
	}
}

func TestQuietCrowdIsPublishedInBatches(t *testing.T) {
	c, began := newWritingCrowd(t), time.Now()
	c.MeasureDisk("", time.Hour)
	c.await(allWalked)
	if changes, most := c.changes.Load(), int64(time.Since(began)/batchPeriod); changes > most {
		t.Errorf("%d publications, want %d at most", changes, most)
	}
}

func TestOnlyWritersAreWalkedAtTheFastPace(t *testing.T) {
	for name, c := range map[string]struct {
		watched bool
		maxAge  time.Duration
		want    int64
	}{
		"writes are watched":     {true, time.Millisecond, 1},
		"writes are not watched": {false, time.Millisecond, crowdSize},
		"a decision waits":       {true, 0, crowdSize},
	} {
		crowd := newWritingCrowd(t)
		if crowd.grow(); !c.watched {
			crowd.config.Writers = func() map[string]Written { return nil }
		}
		// A pause of the test as long as manyPodsMaxAge makes every pod due, and then it tries again.
		for prompt := false; !prompt; {
			var last Instant
			crowd.await(func(Summary) (idle bool) {
				crowd.locked(func() {
					last, idle = Now().Add(-manyPodsMaxAge/10), true
					for _, r := range crowd.pods {
						idle = idle && !r.diskPacer.busy
						r.diskPacer.began, r.diskPacer.ended, r.writtenAtWalk = last, last, 0
					}
				})
				return idle
			})
			before := crowd.Walks()
			crowd.MeasureDisk("", c.maxAge)
			if prompt = Now().Sub(last) < manyPodsMaxAge; prompt && crowd.Walks()-before != c.want {
				t.Errorf("%s: %d walks, want %d", name, crowd.Walks()-before, c.want)
			}
		}
	}
}
