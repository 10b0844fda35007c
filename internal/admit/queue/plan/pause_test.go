package plan

import (
	"math/rand/v2"
	"testing"
	"time"
)

func job(peakMi, requestMi int64, arrives time.Duration) *program {
	return &program{peak: peakMi * mi, request: requestMi * mi, rate: 50 * mi, hold: 2 * time.Second, arrives: arrives}
}

func simulate(programs ...*program) {
	(&machine{usable: 1000 * mi, programs: programs}).run(time.Hour)
}

func wantFate(t *testing.T, name string, p *program, evictions int, paused bool) {
	t.Helper()
	if !p.finished || p.evictions != evictions || p.longestPause > 0 != paused {
		t.Errorf("%s: finished %t, evicted %d times, paused for %s; want true, %d, paused %t", name, p.finished, p.evictions, p.longestPause, evictions, paused)
	}
}

func TestJobsWithinTheirRequestsAreNeverPaused(t *testing.T) {
	programs := []*program{job(320, 320, 0), job(320, 320, 0), job(320, 320, 0), job(990, 990, 0)}
	simulate(programs...)
	for _, p := range programs {
		wantFate(t, "a job", p, 0, false)
	}
}

func TestYoungerJobWaitsForTheOlder(t *testing.T) {
	old, young := job(560, 0, 0), job(560, 0, time.Second)
	simulate(old, young)
	wantFate(t, "old", old, 0, false)
	wantFate(t, "young", young, 0, true)
}

func TestDeadlockCostsTheLeastWork(t *testing.T) {
	old, middle, young := job(700, 10, 0), job(300, 10, time.Second), job(300, 10, 2*time.Second)
	simulate(old, middle, young)
	wantFate(t, "old", old, 0, true)
	wantFate(t, "middle", middle, 0, true)
	wantFate(t, "young", young, 1, true)
}

func TestLeakerCostsNoJobThatKeepsToItsRequest(t *testing.T) {
	leaker, honest := job(5000, 100, 0), job(400, 400, 8*time.Second)
	honest.rate = 20 * mi
	simulate(leaker, honest)
	if !leaker.killed || !honest.finished || honest.evictions > 0 {
		t.Errorf("leaker %+v\nhonest %+v", leaker, honest)
	}
}

func TestPauseEndsAtItsDeadline(t *testing.T) {
	idle, young := job(600, 0, 0), job(600, 10, 20*time.Second)
	idle.hold = time.Hour
	(&machine{usable: 1000 * mi, programs: []*program{idle, young}}).run(5 * time.Minute)
	if young.longestPause != maxPause {
		t.Errorf("paused for %s, want %s", young.longestPause, maxPause)
	}
}

func TestNoJobIsEvictedForALeakOnTheHost(t *testing.T) {
	a, b := job(450, 10, 0), job(450, 10, 0)
	leak := func(d time.Duration) int64 { return int64(d.Seconds() * 30 * mi) }
	(&machine{usable: 1000 * mi, programs: []*program{a, b}, host: leak}).run(30 * time.Second)
	if !a.pod.Paused() || !b.pod.Paused() || a.evictions+b.evictions > 0 {
		t.Errorf("want both paused and neither evicted:\n%+v\n%+v", a, b)
	}
}

func TestPausableContainerYieldsAndIsNeverEvicted(t *testing.T) {
	service, batch := job(600, 0, 0), job(700, 0, 0)
	service.kind, service.hold, service.rate, batch.kind = Other, 20*time.Second, 500*mi, Pausable
	simulate(service, batch)
	wantFate(t, "service", service, 0, false)
	wantFate(t, "batch", batch, 0, true)
}

// Whatever jobs request, each finishes if it fits alone. Only one that is far beyond its request may be left to the threshold.
func TestEveryJobThatFitsAloneFinishes(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		var programs []*program
		for range 2 + random.IntN(10) {
			peak := 20 + random.Int64N(780)
			p := job(peak, []int64{0, peak, peak / 4}[random.IntN(3)], time.Duration(random.IntN(10))*time.Second)
			p.rate, p.hold = (20+random.Int64N(400))*mi, time.Duration(random.IntN(5000))*time.Millisecond
			programs = append(programs, p)
		}
		simulate(programs...)
		for i, p := range programs {
			excused := p.killed && p.request > 0 && p.request < p.peak
			if !p.finished && !excused || p.longestPause > maxPause || p.evictions > 2 {
				t.Errorf("seed %d, job %d: %+v", seed, i, p)
			}
		}
	}
}
