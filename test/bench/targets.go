package main

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// verdict is one row of the table of targets. It is left out if ours is empty.
type verdict struct{ measure, ours, theirs, ratio, target, result string }

// rival is what a figure of the agent is held against. Its value is NaN if it was not measured.
type rival struct {
	name  string
	value float64
}

func (r *results) verdicts() []verdict {
	var all []verdict
	for _, contest := range []string{memoryObeys, memoryIgnores} {
		best, ours := r.best(contest, earlyoom, kubeletNotified, kubelet), deaths(r.series(contest+by+evictd))
		all = append(all,
			compare("Local pod, "+lowerFirst(contest)+": median", duration, median(ours), best, 1.0/4),
			compare("Local pod, "+lowerFirst(contest)+": slowest, against the median", duration, slowest(ours), best, 1),
			compare("Local pod, "+lowerFirst(contest)+": median without the eventfd", duration, r.reaction(contest, evictdPolling), r.best(contest, earlyoom), 1.0/2))
	}
	for _, contest := range []string{diskObeys, diskIgnores} {
		all = append(all, compare("Local pod, "+lowerFirst(contest)+": median", duration, r.reaction(contest, evictd), r.best(contest, kubelet), 1.0/200))
	}
	all = append(all, r.containerVerdicts()...)
	lost, killed := losses(r.series(amongFiles + by + evictd))
	files, sized := r.sizes("files").Files, r.sizes("sizing").Files/5
	idle, scale := r.sizes("idle").Pods, r.sizes("scale").Pods
	few := fmt.Sprint(scale, " pods")
	return append(all,
		compare(fmt.Sprintf("Local pod, disk, %s files in other pods: median", thousands(files)), duration,
			r.reaction(amongFiles, evictd), r.best(amongFiles, kubelet), 1.0/50).provided(lost+killed == 0, "the right victim", "a wrong victim"),
		r.unbeaten("Memory races lost", memoryRaces),
		r.unbeaten("Disk races lost", diskRaces),
		r.unbeaten("Memory races lost with a threshold of 100Mi", narrowRaces),
		r.sprints("among "+thousands(r.sizes("crowd").Crowd)+" pods", inCrowd),
		r.sprints(fmt.Sprintf("among %d pods, all processors taken", r.sizes("busy").Pods), onBusyNode),
		r.sprints("there, with the processor weight of the chart's pod", asChartsPod),
		r.against(fmt.Sprintf("Idle CPU, %d Kubernetes pods", idle), millicores, idleCPU, kubelet, 1.0/60),
		r.against("Resident memory, the same", inMiB, idleMemory, kubelet, 0.2),
		r.against("`/stats/summary`, the same: median", duration, summaryTime, kubelet, 1.0/10),
		compare("`/stats/summary`: slowest after the first", duration, slowest(r.figures(summaryTime+by+evictd)),
			rival{kubelet, r.figure(summaryTime + by + kubelet)}, 1.0/10),
		compare("`/stats/summary`: the first, which sizes the pods", duration, r.figure(firstSummaryTime+by+evictd),
			rival{kubelet, r.figure(summaryTime + by + kubelet)}, 1.0/10),
		r.against("`/stats/summary`: age of the pods' disk figures", duration, summaryDiskAge, kubelet, 1),
		r.against("`/stats/summary`: age of the pods' memory figures", duration, summaryAge, kubelet, 1),
		r.against(fmt.Sprintf("Sizing %s cached files", thousands(sized)), duration, sizingTime, du, 1/1.5).
			provided(r.figure(sizingDifference) == 0, "the same answer", "another answer"),
		r.against(fmt.Sprintf("`evictd du`, Docker with %s cached files", thousands(r.sizes("du").Files/5)), duration, usageTime, duAndDocker, 1.0/2).
			provided(r.figure(usageDifference) <= 0.01, "the same total within 1%", "another total"),
		r.slowdown(smallAppends), r.slowdown(largeAppends), r.slowdown(transactions), r.slowdown(unpacking), r.storm(),
		compare(thousands(10*scale)+" local pods: reaction", duration, r.reaction(manyPods, evictd), rival{few, r.reaction(fewPods, evictd)}, 1.5),
		compare("The same: idle CPU", millicores, r.figure(idleCPU+by+manyPods), rival{few, r.figure(idleCPU + by + fewPods)}, 10),
		compare("The same: resident memory", inMiB, r.figure(idleMemory+by+manyPods), rival{few, r.figure(idleMemory + by + fewPods)}, 10),
		r.allocations(),
		r.clientMemory(whileQueued), r.clientMemory(whileRunning), r.jobRate(1), r.jobRate(manyAtOnce), r.jobCost(),
	)
}

func (r *results) sizes(part string) sizes {
	if o := r.Parts[part]; o != nil {
		return o.Sizes
	}
	return sizes{}
}

func (r *results) reaction(contest, contender string) float64 {
	return median(deaths(r.series(contest + by + contender)))
}

// best returns the peer that has the lowest median.
func (r *results) best(contest string, peers ...string) rival {
	return r.bestBy(deaths, []string{contest}, peers...)
}

func (r *results) bestBy(times func([]race) []float64, contests []string, peers ...string) rival {
	best := rival{value: math.NaN()}
	for _, contest := range contests {
		for _, peer := range peers {
			if value := median(times(r.series(contest + by + peer))); math.IsNaN(best.value) || value < best.value {
				best = rival{peer, value}
			}
		}
	}
	return best
}

func (r *results) against(measure string, format func(float64) string, figure, peer string, limit float64) verdict {
	return compare(measure, format, r.figure(figure+by+evictd), rival{peer, r.figure(figure + by + peer)}, limit)
}

func compare(measure string, format func(float64) string, ours float64, theirs rival, limit float64) verdict {
	if math.IsNaN(ours) {
		return verdict{}
	}
	v := verdict{measure: measure, ours: format(ours), theirs: "not measured", target: "≤ " + ratio(limit), result: "unknown"}
	if !math.IsNaN(theirs.value) {
		v.theirs, v.ratio, v.result = format(theirs.value)+", "+theirs.name, ratio(ours/theirs.value), result(ours <= limit*theirs.value)
	}
	return v
}

// provided adds a condition to the target.
func (v verdict) provided(holds bool, condition, otherwise string) verdict {
	if v.target += ", " + condition; !holds && v.ours != "" {
		v.result = result(false) + ": " + otherwise
	}
	return v
}

// containerVerdicts holds each kind of container against the peer that did best with either hog.
func (r *results) containerVerdicts() (all []verdict) {
	stops := func(races []race) []float64 { return each(races, func(r race) float64 { return r.GrowthStopped }) }
	contests := map[resource][]string{memory: {memoryObeys, memoryIgnores}, disk: {diskObeys, diskIgnores}}
	for _, w := range workloads {
		for _, of := range resources {
			name, ours := string(w)+", "+string(of), r.series(w.contest(of)+by+evictd)
			all = append(all,
				compare(name+": growth stopped", duration, median(stops(ours)), r.bestBy(stops, contests[of], earlyoom, kubeletNotified, kubelet), 1.0/20),
				compare("The same: dead", duration, median(deaths(ours)), r.bestBy(deaths, contests[of], earlyoom, kubeletNotified, kubelet), 1.0/2))
		}
	}
	return all
}

func (r *results) sprints(where, setting string) verdict {
	return r.unbeaten("Memory and disk races lost "+where, memory.title()+setting, disk.title()+setting)
}

func lowerFirst(text string) string { return strings.ToLower(text[:1]) + text[1:] }

func (r *results) unbeaten(measure string, contests ...string) verdict {
	var races []race
	for _, contest := range contests {
		races = append(races, r.series(contest+by+evictd)...)
	}
	if len(races) == 0 {
		return verdict{}
	}
	lost, killed := losses(races)
	return verdict{
		measure: fmt.Sprintf("%s, %.0f to %.0f MiB/s reached", measure, slices.Min(rates(races)), slices.Max(rates(races))),
		ours:    fmt.Sprintf("%d of %d; %d bystanders", lost, len(races), killed), target: "0; 0", result: result(lost+killed == 0),
	}
}

func (r *results) allocations() verdict {
	count := r.figure(allocationsPerReading)
	if math.IsNaN(count) {
		return verdict{}
	}
	ours := fmt.Sprintf("%.2f; the whole agent makes %.0f a second", count, r.figure(allocationsPerSecond))
	return verdict{measure: "Allocations per reading of the fast lane", ours: ours, target: "0", result: result(count < 0.1)}
}

func (r *results) slowdown(workload string) verdict {
	return compare("While writes are watched: "+workload, duration, r.figure(workload+by+watched), rival{unwatched, r.figure(workload + by + unwatched)}, 1.03)
}

// storm holds the worst of the storms to the target, and gives the median of their rates.
func (r *results) storm() verdict {
	rate, missed, overflows := r.figure(stormRate), slowest(r.figures(stormMissed)), slowest(r.figures(stormOverflows))
	if math.IsNaN(rate) {
		return verdict{}
	}
	return verdict{
		measure: fmt.Sprintf("New files that the watcher missed, at %s a second", thousands(int(rate))),
		ours:    fmt.Sprintf("%.0f of %s; %.0f overflows", missed, thousands(r.sizes("storm").Files/5), overflows),
		target:  "0; 0, at 50,000 a second or the most that the machine makes", result: result(missed+overflows == 0),
	}
}

func slowest(values []float64) float64 {
	if len(values) == 0 {
		return math.NaN()
	}
	return slices.Max(values)
}

func result(met bool) string {
	if met {
		return "met"
	}
	return "**missed**"
}

func ratio(value float64) string {
	switch {
	case value <= 0 || value >= 1:
		return fmt.Sprintf("%.3g", value)
	case value <= 0.01:
		return fmt.Sprintf("1/%.0f", 1/value)
	}
	return fmt.Sprintf("1/%.3g", 1/value)
}

func millicores(value float64) string { return fmt.Sprintf("%.1f millicores", value) }

func inMiB(value float64) string { return fmt.Sprintf("%.1f MiB", value) }

func thousands(n int) string {
	if n < 1000 {
		return fmt.Sprint(n)
	}
	return fmt.Sprintf("%s,%03d", thousands(n/1000), n%1000)
}

// The figures that are not races.
const (
	idleCPU               = "idle millicores"
	idleMemory            = "idle resident MiB"
	summaryTime           = "summary ms"
	summaryAge            = "summary age ms"
	sizingTime            = "sizing ms"
	sizingDifference      = "sizing difference"
	allocationsPerReading = "allocations per reading"
	allocationsPerSecond  = "allocations per second"
	usageTime             = "usage ms"
	usageDifference       = "usage difference"
	stormRate             = "storm files per second"
	stormMissed           = "storm files missed"
	stormOverflows        = "storm overflows"
	du                    = "`du`"
	duAndDocker           = "`du -x` and `docker system df -v`"
)
