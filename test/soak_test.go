package test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

// soakSize picks the size of a soak: the full one with EVICTD_SOAK=1.
func soakSize(short, full int) int {
	if os.Getenv("EVICTD_SOAK") == "1" {
		return full
	}
	return short
}

const soakLanes, soakBatch = 4, 20

// soakLeadIn is how long the agent keeps its Steps for a recording, and a little more. On so
// small a node the churn makes hundreds of them.
const soakLeadIn = 35 * time.Second

// soakScript runs pods that succeed, fail, leave files, and outlive their "evictd run".
const soakScript = `
run() { evictd run --strict --name "pod-%[1]d-$lane-$1" -- sh -c "$2"; }
lane() {
	run 1 'true'
	run 2 'exit 3' || [ $? = 3 ]
	run 3 'mkdir -p "$TMPDIR/a/b" && echo x >"$TMPDIR/a/b/c"'
	run 4 'sleep 0.1 >/dev/null 2>&1 &'
	run 5 'kill -KILL $$' || [ $? = 137 ]
}
for lane in $(seq %[2]d); do lane & lanes="$lanes $!"; done
for pid in $lanes; do wait "$pid"; done`

// soakFootprint is what must not grow with the number of pods that have come and gone.
type soakFootprint struct {
	heap, resident, descriptors, goroutines, threads, series float64
}

func TestSoakOfShortPods(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	a := agenttest.Start(t, n)
	started := 0
	churn := func(pods int) {
		for goal := started + pods; started < goal; started += soakBatch {
			n.Run(node.Shell(fmt.Sprintf(soakScript, started, soakLanes)))
			a.Status() // It has the pods that are left measured.
		}
		soakAwaitNoRemains(t, a)
	}

	churn(soakSize(soakBatch, 10*soakBatch))
	before, warmUp := soakMeasure(t, a), started
	// The full soak's warm-up leaves enough of a lead-in to hide a leak.
	for end := time.Now().Add(soakLeadIn * time.Duration(soakSize(0, 1))); time.Now().Before(end); {
		before = soakMeasure(t, a)
	}
	churn(soakSize(120/node.Slowdown(), 10_000))

	var after soakFootprint
	nodetest.Check(t, node.Within(soakLeadIn+node.Patience(), func() error {
		after = soakMeasure(t, a)
		// The heap's allowance is 50 bytes for each pod of the full soak.
		if after.heap > before.heap+500<<10 || after.resident > before.resident+8<<20 || after.threads > before.threads+4 ||
			after.descriptors > before.descriptors || after.goroutines > before.goroutines || after.series != before.series {
			return fmt.Errorf("the agent grew from %+.0f to %+.0f", before, after)
		}
		return nil
	}))
	t.Logf("after %d pods: %+.0f", warmUp, before)
	t.Logf("after %d pods: %+.0f", started, after)
	a.WantEvicted()
	if log := a.Stderr(); strings.Contains(log, "level=ERROR") || strings.Contains(log, "cannot clear away") {
		t.Errorf("the agent complained:\n%s", log)
	}
	a.Stop()
}

// soakAwaitNoRemains waits until no pod has a cgroup, a record or a scratch directory.
func soakAwaitNoRemains(t *testing.T, a *agenttest.Agent) {
	t.Helper()
	nodetest.Eventually(t, func() error {
		remains := faultPodNames(a)
		for _, pattern := range []string{
			"/sys/fs/cgroup/evictd.slice/pod-*", "/sys/fs/cgroup/*/evictd.slice/pod-*",
			"/run/evictd/*/pods/*", "/run/evictd/frozen/*", agenttest.StateDir + "/scratch/*",
		} {
			remains = append(remains, faultGlob(t, a.Node, pattern)...)
		}
		if len(remains) > 0 {
			return fmt.Errorf("%d things are left, such as %s", len(remains), remains[0])
		}
		return nil
	})
}

// soakMeasure scrapes until that has set off a few collections, and takes the least of
// each figure, which for the heap is close to what is live.
func soakMeasure(t *testing.T, a *agenttest.Agent) (least soakFootprint) {
	t.Helper()
	var first float64
	for scrapes := 0; ; scrapes++ {
		body, err := a.Get("/metrics")
		nodetest.Check(t, err)
		values := map[string]float64{}
		for line := range strings.Lines(body) {
			var name string
			var value float64
			if _, err := fmt.Sscan(line, &name, &value); err == nil {
				values[name] = value
			}
		}
		// A threshold's forecast comes and goes with the trend.
		values["series"] = float64(strings.Count(body, "\n") - strings.Count("\n"+body, "\n#") - strings.Count(body, "\nevictd_threshold_forecast"))
		for name, figure := range map[string]*float64{
			"go_memstats_heap_alloc_bytes": &least.heap, "process_resident_memory_bytes": &least.resident, "series": &least.series,
			"process_open_fds": &least.descriptors, "go_goroutines": &least.goroutines, "go_threads": &least.threads,
		} {
			if values[name] == 0 {
				t.Fatalf("no series %s", name)
			}
			if scrapes == 0 || values[name] < *figure {
				*figure = values[name]
			}
		}
		collections := values["go_gc_duration_seconds_count"]
		if scrapes == 0 {
			first = collections
		}
		if collections >= first+3 {
			return least
		} else if scrapes > 5000 {
			t.Fatal("the agent never collects its garbage")
		}
	}
}
