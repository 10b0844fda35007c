// Command bench measures the agent beside the kubelet and earlyoom on disposable nodes,
// and prints how it does against each target. docs/performance.md gives the method.
//
// It exits 1 if a part fails, or if the agent loses a race or kills a bystander.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

type part struct {
	name    string
	measure func(*job)
}

var parts = []part{
	{"memory", measureMemory},
	{"disk", measureDisk},
	{"notified", measureNotified},
	{"kubelet", measureKubelet},
	{"docker", measureDocker},
	{"kubernetes", measureKubernetes},
	{"files", measureFiles},
	{"races", measureRaces},
	{"crowd", measureCrowd},
	{"busy", measureBusy},
	{"idle", measureIdle},
	{"sizing", measureSizing},
	{"du", measureUsage},
	{"watched", measureWatched},
	{"storm", measureStorm},
	{queuePart, measureQueue},
	{"scale", measureScale},
	{"allocations", measureAllocations},
	{"clients", measureClients},
	{"starts", measureStarts},
}

// sizes says how much is measured.
type sizes struct {
	Trials, SlowTrials, Races int
	HogMiB                    int64
	Pods, Crowd, Files        int
	Idle                      time.Duration
}

type options struct {
	sizes
	only, results string
	merge, docs   bool
}

func main() {
	var o options
	var names []string
	for _, p := range parts {
		names = append(names, p.name)
	}
	flag.StringVar(&o.only, "only", strings.Join(names, ","), "the `parts` to run, or none")
	flag.IntVar(&o.Trials, "trials", 20, "trials of each hog for a contender that takes milliseconds")
	flag.IntVar(&o.SlowTrials, "slow-trials", 3, "the same for one that takes seconds")
	flag.IntVar(&o.Races, "races", 100, "races of each kind that are run to exhaustion")
	flag.Int64Var(&o.HogMiB, "hog", 64, "`MiB` that a timed hog holds at the crossing, from 56 to 1024")
	flag.IntVar(&o.Pods, "pods", 110, "pods on a full node; the part scale also runs ten times as many")
	flag.IntVar(&o.Crowd, "crowd", 2000, "pods in the part crowd")
	flag.IntVar(&o.Files, "files", 1_000_000, "files in other pods; the parts sizing, du and storm take a fifth")
	flag.DurationVar(&o.Idle, "idle", 20*time.Second, "how long an idle node is watched")
	flag.StringVar(&o.results, "results", ".cache/bench.json", "`file` for the raw results")
	flag.BoolVar(&o.merge, "merge", false, "keep that file's results for the parts that are not run")
	flag.BoolVar(&o.docs, "docs", false, "rewrite the tables of "+manualPath+" and "+queuePath+", and "+plotPath)
	flag.Parse()
	if err := run(o, names); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(o options, names []string) (err error) {
	chosen := strings.Split(o.only, ",")
	for _, name := range chosen {
		if name != "none" && !slices.Contains(names, name) {
			return fmt.Errorf("no part %q among %s", name, strings.Join(names, ", "))
		}
	}
	if min(o.Trials, o.SlowTrials, o.Races, o.Pods, o.Crowd, o.Files/5) < 1 || o.Idle <= 0 || o.HogMiB < 56 || o.HogMiB > 1024 {
		return errors.New("a count or size is out of range: see -help")
	}
	all := results{Version: resultsVersion, Parts: map[string]*outcome{}}
	if o.merge {
		if err := all.load(o.results); err != nil {
			return err
		}
	}
	binaries, err := node.Build(node.Agent, countedAgent, watcherProgram)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, binaries.Close()) }()
	nodetest.Use(binaries)

	var faults []error
	for _, p := range parts {
		if slices.Contains(chosen, p.name) {
			all.Parts[p.name] = p.run(o.sizes)
			faults = append(faults, all.Parts[p.name].fault(p.name), all.save(o.results))
		}
	}
	fmt.Print("\n", all.tables(), "\n", all.queueTables())
	if o.docs {
		faults = append(faults, all.publish())
	}
	return errors.Join(faults...)
}

func (p part) run(s sizes) *outcome {
	result := newOutcome(s)
	(&job{sizes: s, outcome: result}).do(p.name, p.measure)
	result.Seconds = time.Since(result.Began).Seconds()
	return result
}
