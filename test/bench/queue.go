package main

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

const queuePart = "queue"

// Each compiler takes about 300 MiB, so the node holds three. Their number is a multiple of each
// parallelism, so that no way ends with a round that leaves a processor idle.
const (
	compileJobs = 12
	compileNode = node.GiB
	mostAtOnce  = 3

	compileTime, compiled, compileEvictions = "compile ms", "compile jobs finished", "compile evictions"

	queuedCold, queuedWarm = "`--wait`, sizes unknown", "`--wait`, sized by an earlier run"
	allAtOnce              = "no agent, all at once"
)

const compileSources = `mkdir /var/lib/src; cd /var/lib/src
printf '#include <%s>\n' regex map string future filesystem random ranges >templates.cc
echo 'bool matches(const std::string& s) { return std::regex_match(s, std::regex("a+b")); }' >>templates.cc
{ echo 'const int table[] = {'; seq -s, 1000 1500000; echo '};'; } >table.c
cat >job <<'END'
if [ $(($1 % 2)) = 1 ]; then g++ -std=c++20 -g -c templates.cc -o $1.o; else gcc -c table.c -o $1.o; fi && echo finished
END`

func fixedParallelism(atOnce int) string {
	if atOnce == 1 {
		return "no agent, one after another"
	}
	return fmt.Sprintf("no agent, %d at once", atOnce)
}

// measureQueue has the same compilers started in each way, in turns.
func measureQueue(j *job) {
	n := nodetest.New(j, node.Config{Memory: compileNode, Disks: []node.Disk{{Size: node.GiB}}})
	n.Run(node.Shell(compileSources))
	// A job that fails must not end xargs, nor count as a failure of the benchmark.
	compile := func(way string, atOnce int, prefix string) {
		output, took := timeCommand(j, n, fmt.Sprintf(
			`(cd /var/lib/src; rm -f *.o; seq %d | TMPDIR=$PWD xargs -P %d -I{} sh -c '%s sh job {} || true' 2>/run/errors)`, compileJobs, atOnce, prefix))
		j.addFigure(compileTime+by+way, took)
		j.addFigure(compiled+by+way, float64(strings.Count(output, "finished")))
	}
	timeCommand(j, n, "(cd /var/lib/src; sh job 1; sh job 2)") // For the page cache.
	for trial := range j.SlowTrials {
		for atOnce := 1; atOnce <= mostAtOnce; atOnce++ {
			compile(fixedParallelism(atOnce), atOnce, "")
		}
		agent := agenttest.Start(j, n, fmt.Sprint("--state-dir=/var/lib/state-", trial))
		for _, way := range []string{queuedCold, queuedWarm} {
			before := len(agent.Evicted())
			compile(way, compileJobs, "evictd run --strict --wait --name cc-{} --")
			j.addFigure(compileEvictions+by+way, float64(len(agent.Evicted())-before))
		}
		agent.Stop()
	}
	// Those that the kernel spares can thrash for good.
	compile(allAtOnce, compileJobs, "timeout 60")
}

// leastFinished is NaN for a way that was not run.
func (r *results) leastFinished(way string) float64 {
	if counts := r.figures(compiled + by + way); len(counts) > 0 {
		return slices.Min(counts)
	}
	return math.NaN()
}

// queued holds a way against the fastest fixed parallelism at which every job finished.
func (r *results) queued(way string) verdict {
	best := rival{value: math.NaN()}
	for atOnce := 1; atOnce <= mostAtOnce; atOnce++ {
		name := fixedParallelism(atOnce)
		if took := r.figure(compileTime + by + name); r.leastFinished(name) == compileJobs && (math.IsNaN(best.value) || took < best.value) {
			best = rival{name, took}
		}
	}
	return compare(fmt.Sprintf("%d compilers on a node for %d: %s", compileJobs, mostAtOnce, way), duration, r.figure(compileTime+by+way), best, 1.15).
		provided(r.leastFinished(way) == compileJobs, "all finish", "a job failed")
}

// queueTables is the report of this part. It is empty if that was not run.
func (r *results) queueTables() string {
	if r.Parts[queuePart] == nil {
		return ""
	}
	var out markdown
	out.verdicts(r.queued(queuedCold), r.queued(queuedWarm))
	out.Header("Compilers started", "Trials", "All ended", "Fastest to slowest", "Fewest finished", "Most evicted")
	for _, way := range []string{queuedCold, queuedWarm, fixedParallelism(1), fixedParallelism(2), fixedParallelism(mostAtOnce), allAtOnce} {
		if times := r.figures(compileTime + by + way); len(times) > 0 {
			evictions := ""
			if counts := r.figures(compileEvictions + by + way); len(counts) > 0 {
				evictions = fmt.Sprintf("%.0f", slices.Max(counts))
			}
			out.Row(way, fmt.Sprint(len(times)), duration(median(times)), duration(slices.Min(times))+" to "+duration(slices.Max(times)),
				fmt.Sprintf("%.0f of %d", r.leastFinished(way), compileJobs), evictions)
		}
	}
	alone := results{Parts: map[string]*outcome{queuePart: r.Parts[queuePart]}}
	return out.String() + "\n" + alone.provenance(1)
}
