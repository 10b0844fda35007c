package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/evictd/evictd/test/contest"
	"github.com/evictd/evictd/test/daemons"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

const (
	threshold     = 500 * node.MiB
	bystanders    = 5
	bystanderSize = 20 * node.MiB

	// A timed hog starts runUp short of the threshold, and stops by itself overrun past it, so
	// that a slow contender can be timed too.
	timedRate, runUp, overrun = 200 * node.MiB, 32 * node.MiB, 384 * node.MiB
)

// resource is also the hog's flag.
type resource string

const (
	memory resource = "memory"
	disk   resource = "disk"
)

var resources = []resource{memory, disk}

func (r resource) title() string { return strings.ToUpper(string(r[:1])) + string(r[1:]) }

func (r resource) signal() string {
	if r == disk {
		return "nodefs.available"
	}
	return "memory.available"
}

// hog describes the workload of one race. A rate or total of zero has no limit.
type hog struct {
	initial, runUp, total, rate int64
	ignoresTerm                 bool
	// outranks gives it a higher priority than the bystanders, who then rank before it.
	outranks bool
}

func (h hog) flags(r resource) []string {
	total := "max"
	if h.total > 0 {
		total = strconv.FormatInt(h.total, 10)
	}
	return []string{
		"--wait-signal", fmt.Sprint("--ignore-term=", h.ignoresTerm), fmt.Sprintf("--%s=%s", r, total),
		fmt.Sprintf("--%s-initial=%d", r, h.initial), fmt.Sprintf("--%s-rate=%d", r, h.rate),
	}
}

// contender is a program under test, already at work on its node.
type contender interface {
	// start starts a hog and waits until it is ready.
	start(h hog) (finish func() (evicted bool))
	// muster starts the bystanders that do not run, and counts those that were killed.
	muster() (killed int)
}

// arena is a node on which races for one resource are run.
type arena struct {
	*job
	node      *nodetest.Node
	resource  resource
	threshold int64
	gauge     contest.Gauge
	contender contender
	// period is at least as long as the contender's rounds are near the threshold.
	period time.Duration
	// startRoom is what starting a pod may take, besides the hog itself.
	startRoom int64
	// ballast is a file of no pod, which takes up what a race is not to start with.
	ballast     string
	ballastSize int64
	warm        bool
	// besideDaemons means that stopping a hog takes memory and disk too, so its growth is read from the hog itself.
	besideDaemons bool
	// onMarks, if set, is called when all is ready for a race.
	onMarks func()
}

// newArena makes a node that has room for the threshold, the hog and the bystanders, and extra besides.
func newArena(j *job, r resource, extra int64) *arena {
	room := threshold + 256*node.MiB + j.HogMiB*node.MiB + extra
	config := node.Config{Memory: room, PIDs: 30_000, Disks: []node.Disk{{Size: node.GiB}, {Path: "/mnt/ballast", Size: room, Tmpfs: true}}}
	if r == disk {
		config.Memory, config.Disks = 4*node.GiB, []node.Disk{{Size: room + room/8}}
	}
	return arenaOn(j, daemons.NewNode(j, config), r)
}

func arenaOn(j *job, n *nodetest.Node, r resource) *arena {
	a := &arena{job: j, node: n, threshold: threshold, period: 100 * time.Millisecond, startRoom: 16 * node.MiB}
	a.watch(r)
	return a
}

// watch sets the resource that is raced for.
func (a *arena) watch(r resource) {
	if a.resource = r; r == disk {
		a.gauge, a.ballast = contest.DiskGauge(a.job, a.node), "/var/lib/ballast"
	} else {
		a.gauge, a.ballast = contest.MemoryGauge(a.job, a.node, contest.ReclaimableCaches), "/mnt/ballast/ballast"
	}
}

// timeReaction runs trials of the standard hog. Each has a random moment in its own slice of
// the contender's period, so that even a few cover it evenly.
func (a *arena) timeReaction(series string, trials int, ignoresTerm bool) {
	size := a.HogMiB * node.MiB
	h := hog{initial: size - runUp, runUp: runUp, total: size + overrun, rate: timedRate, ignoresTerm: ignoresTerm}
	for _, slice := range rand.Perm(trials) {
		r := a.race(h, (time.Duration(slice)*a.period+rand.N(a.period))/time.Duration(trials))
		if series != plottedAgent && series != plottedKubelet {
			r.Trace = nil
		}
		a.addRace(series, r)
	}
}

// race runs one race that counts. The first on a node does not, unless the arena is warm: a
// virtual machine is slow to give out memory that it has never touched. Nor does one in which
// something other than the hog crossed the threshold.
func (a *arena) race(h hog, delay time.Duration) race {
	const attempts = 4
	for attempt := 1; ; attempt++ {
		r, err := a.attempt(h, delay)
		counts := a.warm || r.Lost || r.BystandersKilled > 0
		a.warm = true
		if errors.Is(err, errNoCrossing) && r.BystandersKilled == 0 && attempt < attempts {
			a.Logf("again: %v", err)
			continue
		}
		if a.check(err); counts {
			return r
		}
	}
}

func (a *arena) attempt(h hog, delay time.Duration) (race, error) {
	a.contender.muster()
	oomKills := a.node.OOMKills()
	start := a.threshold + h.runUp
	a.leave(start+h.initial+a.startRoom, false)
	finish := a.contender.start(h)
	pid := findProcess(a.job, a.node, "hog", "--wait-signal")
	a.leave(start, true)
	if a.onMarks != nil {
		a.onMarks()
	}

	held := func() int64 { return 0 }
	if a.besideDaemons {
		held = ownGauge(a.job, pid, a.resource)
	}
	samples, err := observe(a.gauge, held, pid, delay)
	a.check(err)
	r, err := judge(samples, a.threshold, h.initial)
	r.Sated = h.total > 0 && r.LeastLeft < mebibytes(a.threshold-overrun+runUp)
	r.Lost = !finish() || a.node.OOMKills() > oomKills || err == nil && r.LeastLeft < 1
	// What a writer held comes back only when its pod has been removed.
	a.check(node.Within(longestRace, func() error {
		if left := a.read(); left < a.threshold+h.initial/2 {
			return fmt.Errorf("only %d bytes have come back", left)
		}
		return nil
	}))
	r.BystandersKilled = a.contender.muster()
	return r, err
}

// leave sizes the ballast so that at least so much is available or, if exact, no more either.
func (a *arena) leave(available int64, exact bool) {
	excess := a.read() - available
	if a.ballastSize+excess < 0 {
		a.Fatalf("the node is %d bytes too small", -a.ballastSize-excess)
	}
	switch {
	case excess < -node.MiB/2:
		a.ballastSize += excess
		a.check(a.node.Do(func() error { return os.Truncate(a.ballast, a.ballastSize) }))
	case excess > node.MiB/2 && exact:
		a.ballastSize += excess
		// By a process of the node, which is charged for it.
		a.node.Run(node.Cmd("fallocate", "--length", strconv.FormatInt(a.ballastSize, 10), a.ballast))
	}
}

func (a *arena) read() int64 {
	available, err := a.gauge()
	a.check(err)
	return available
}

func (a *arena) removeBallast() {
	a.ballastSize = 0
	a.check(a.node.Do(func() error { return os.RemoveAll(a.ballast) }))
}
