package stats

import (
	"fmt"
	"runtime"
	"strconv"
	"testing"
	"time"

	"github.com/evictd/evictd/cgroups"
)

// newCrowd tracks pods that are named by number and hold 1Mi each.
func newCrowd(t *testing.T) *host {
	h := newHost(t, Accounting{}, nil)
	targets := make([]Target, manyPods+1)
	for i := range targets {
		name := strconv.Itoa(i)
		h.write(map[string]string{"cgroup/" + name + "/memory.stat": "inactive_file 0\n", "cgroup/" + name + "/pids.current": "1"})
		h.charge(i, mi)
		group, err := h.config.Hierarchy.Open("/" + name)
		check(t, err)
		t.Cleanup(group.Close)
		targets[i] = Target{UID: name, Cgroups: cgroups.Set{group}}
	}
	h.Track(targets)
	return h
}

func (h *host) charge(pod int, bytes int64) {
	h.write(map[string]string{fmt.Sprintf("cgroup/%d/memory.current", pod): fmt.Sprint(bytes)})
}

// readMovers reads the movers alone, as if the last reading of all had ended that long ago.
func (h *host) readMovers(ago time.Duration) Summary {
	h.mu.Lock()
	h.cgroupsPacer.ended = Now().Add(-ago)
	h.measureMovers(0)
	for h.moversPacer.busy || h.growersPacer.busy {
		h.mu.Unlock()
		runtime.Gosched()
		h.mu.Lock()
	}
	h.mu.Unlock()
	return h.Summary()
}

func TestFastestChangingOfManyPodsAreReadFirst(t *testing.T) {
	h := newCrowd(t)
	before := h.read()
	const moving = maxMovers + 8
	for i := range moving {
		h.charge(i, int64(i+2)*mi)
	}
	after := h.readMovers(-time.Hour)
	for i := range manyPods + 1 {
		got, want := after.Pods[strconv.Itoa(i)].Memory, before.Pods[strconv.Itoa(i)].Memory
		if i >= moving-maxMovers && i < moving {
			if got.Amount != int64(i+2)*mi || got.Time <= want.Time {
				t.Errorf("mover %d: %+v", i, got)
			}
		} else if got != want {
			t.Errorf("pod %d has %+v, want its old figures, %+v", i, got, want)
		}
	}
}

func TestAPodThatHasStoppedGrowingIsReadHoweverManyMove(t *testing.T) {
	h := newCrowd(t)
	before := h.read()
	h.mu.Lock()
	h.pods["0"].latest.Memory.Growth = Trend{Known: true, Recent: 100 * mi}
	h.mu.Unlock()
	for i := 1; i <= manyPods; i++ {
		h.charge(i, 2*mi)
	}
	if got := h.readMovers(-time.Hour).Pods["0"].Memory; got.Time == before.Pods["0"].Memory.Time || got.Growth.Recent != 0 {
		t.Errorf("%+v", got)
	}
}

func TestNoMoverIsReadIfStallsCount(t *testing.T) {
	h := newCrowd(t)
	h.Configure(Accounting{Stall: true}, nil)
	h.read()
	h.charge(0, gi)
	if got := h.readMovers(-time.Hour).Pods["0"].Memory; got.Amount != mi {
		t.Errorf("%+v", got)
	}
}

func TestMoverThatIsReadAheadOfStalePodsIsMarkedSo(t *testing.T) {
	for ago, want := range map[time.Duration]bool{time.Minute: true, -time.Hour: false} {
		h := newCrowd(t)
		h.read()
		h.charge(0, gi)
		if got := h.readMovers(ago); got.Pods["0"].Memory.Amount != gi || got.Overtaken.Cgroups != want {
			t.Errorf("%v after the rest: %+v, %+v", ago, got.Pods["0"].Memory, got.Overtaken)
		}
	}
}

func TestGrowerIsReadWhileTheSearchForMoversIsSlow(t *testing.T) {
	h := newCrowd(t)
	h.read()
	h.charge(0, gi)
	h.charge(1, gi)
	h.mu.Lock()
	h.pods["0"].latest.Memory.Growth = Trend{Known: true, Recent: 100 * mi}
	h.moversPacer.began = Now().Add(time.Hour)
	h.mu.Unlock()
	if got := h.readMovers(-time.Hour).Pods; got["0"].Memory.Amount != gi || got["1"].Memory.Amount != mi {
		t.Errorf("the grower has %+v, and another pod %+v", got["0"].Memory, got["1"].Memory)
	}
}

func TestAReadingThatWasOvertakenIsDropped(t *testing.T) {
	reader := newPodReader(t.Context(), Target{})
	defer reader.cancel()
	at := Instant(time.Hour)
	reader.record(cgroupSample{time: at, hasMemory: true, memory: cgroups.Memory{Usage: 2 * gi}}, Accounting{}, true)
	reader.record(cgroupSample{time: at.Add(-time.Second), hasMemory: true, memory: cgroups.Memory{Usage: gi}}, Accounting{}, true)
	reader.record(cgroupSample{time: at.Add(time.Second), hasMemory: true, memory: cgroups.Memory{Usage: gi}}, Accounting{Swap: true}, true)
	if got := reader.latest.Memory; got.Amount != 2*gi || got.Time != at {
		t.Errorf("%+v", got)
	}
}
