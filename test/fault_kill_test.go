package test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

// The soft threshold on memory is always met and never trips, so its timer must last
// through every kill. Inodes evict at once and bytes with a grace.
var crashFlags = []string{
	"--eviction-hard=nodefs.inodesFree<3000,nodefs.available<0%",
	"--eviction-soft=memory.available<511Mi,nodefs.available<100Mi",
	"--eviction-soft-grace-period=memory.available=24h,nodefs.available=1ms",
	"--eviction-max-pod-grace-period=-1", "--eviction-pressure-transition-period=0s",
}

// crashRig is a node whose agent is killed over and over.
type crashRig struct {
	t      *testing.T
	n      *nodetest.Node
	a      *agenttest.Agent
	random *rand.Rand

	kills, pods int
	firstKill   time.Time
	// victims are the pods that the history must name, in order.
	victims         []string
	running, paused string
	// reshape, if set, may change the cgroups of each writer that is to be frozen.
	reshape func(uid string)
}

func newCrashRig(t *testing.T, n *nodetest.Node, seed uint64) *crashRig {
	return &crashRig{t: t, n: n, a: agenttest.Start(t, n, crashFlags...), random: rand.New(rand.NewPCG(seed, 0))}
}

// TestSoakOfKills takes another seed from EVICTD_SEED.
func TestSoakOfKills(t *testing.T) {
	seed, err := strconv.ParseUint(cmp.Or(os.Getenv("EVICTD_SEED"), "1"), 10, 64)
	nodetest.Check(t, err)
	n := nodetest.New(t, node.Config{Disks: []node.Disk{{Inodes: 4096}}})
	r := newCrashRig(t, n, seed)
	r.a.AwaitCondition("MemoryPressure", "True")
	r.start("running", "--priority 100 -- hog").WaitOutput("holding")
	r.start("paused", "--priority 100 -- hog").WaitOutput("holding")
	r.running, r.paused = r.a.PodUID("running"), r.a.PodUID("paused")
	file, freeze, _ := faultFreezer(n, r.paused)
	n.WriteFile(file, freeze)
	r.firstKill = time.Now()

	// Each kills the agent once, and reports whether that hit the moment it aims at.
	moments := map[string]func() bool{
		"pods starting":        r.whilePodsStart,
		"agent starting":       r.whileAgentStarts,
		"hard eviction":        r.inHardEviction,
		"grace":                r.inGrace,
		"frozen, then restart": func() bool { return r.whileFrozen(false) },
		"frozen, then thaw":    func() bool { return r.whileFrozen(true) },
	}
	var order []string
	for name := range moments {
		order = append(order, name)
	}
	slices.Sort(order)
	hits, misses := map[string]int{}, map[string]int{}
	for goal := soakSize(len(order), 100); r.kills < goal; {
		r.random.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
		for _, name := range order {
			for tries := 1; ; tries++ {
				hit := moments[name]()
				r.check(name)
				if hit {
					hits[name]++
					break
				}
				if misses[name]++; tries == 8 {
					t.Fatalf("seed %d: missed the moment %q %d times in a row", seed, name, tries)
				}
			}
		}
	}
	t.Logf("seed %d: %d kills, %d evictions; hits %v; misses %v", seed, r.kills, len(r.victims), hits, misses)

	r.a.Stop()
	if !faultFrozen(n, r.paused) {
		t.Error("the agent's shutdown thawed the pod that its user had paused")
	}
	if saved := strings.Count(n.ReadFile(agenttest.StateDir+"/history.jsonl"), `"action":"evict"`); saved != len(r.victims) {
		t.Errorf("the history file has %d evictions, want %d", saved, len(r.victims))
	}
}

// start gives the pod a request, without which MemoryPressure would refuse it.
func (r *crashRig) start(name, words string) *nodetest.Process {
	return r.a.Run(name, "--request memory=16Mi "+words)
}

func (r *crashRig) name(kind string) string {
	r.pods++
	return fmt.Sprintf("%s-%d", kind, r.pods)
}

// dawdle picks the moment of a kill.
func (r *crashRig) dawdle(most time.Duration) {
	time.Sleep(time.Duration(r.random.Int64N(int64(node.Scaled(most)))))
}

func (r *crashRig) kill() {
	faultCrash(r.a)
	r.kills++
}

func (r *crashRig) restart() { r.a = agenttest.Start(r.t, r.n, crashFlags...) }

// underway reports whether the dead agent had begun to evict the pod and not finished.
func (r *crashRig) underway(name string) bool {
	var checkpoint struct {
		Data struct{ Underway []agenttest.Record }
	}
	text := r.n.ReadFile(faultOnlyFile(r.t, r.n, "/run/evictd/*/checkpoint.json"))
	nodetest.Check(r.t, json.Unmarshal([]byte(text), &checkpoint))
	return slices.ContainsFunc(checkpoint.Data.Underway, func(record agenttest.Record) bool { return record.Name == name })
}

// check holds the node to what must be true after any kill.
func (r *crashRig) check(moment string) {
	t := r.t
	t.Helper()
	nodetest.Eventually(t, func() error {
		if names := faultPodNames(r.a); !slices.Equal(names, []string{"paused", "running"}) {
			return fmt.Errorf("after kill %d (%s) the pods are %q", r.kills, moment, names)
		}
		if len(r.victims) > 0 && r.underway(r.victims[len(r.victims)-1]) {
			return fmt.Errorf("after kill %d (%s) an eviction never finishes", r.kills, moment)
		}
		return nil
	})
	r.a.AwaitCondition("DiskPressure", "False")
	r.a.WantEvicted(r.victims...)
	faultWantTimersOlder(t, r.a, r.firstKill)
	if faultFrozen(r.n, r.running) || !faultFrozen(r.n, r.paused) {
		t.Fatalf("after kill %d (%s) a bystander is frozen, or the paused pod is not", r.kills, moment)
	}
	for _, source := range r.a.Status().Sources {
		if source.Error != "" {
			t.Fatalf("after kill %d (%s) %s has failed: %s", r.kills, moment, source.Name, source.Error)
		}
	}
	for _, pattern := range []string{"/run/evictd/frozen/*", "/run/evictd/*/*.corrupt-*", "/run/evictd/*/*/*.corrupt-*", agenttest.StateDir + "/*.corrupt-*"} {
		if found := faultGlob(t, r.n, pattern); len(found) > 0 {
			t.Fatalf("after kill %d (%s) there is %q", r.kills, moment, found)
		}
	}
}
