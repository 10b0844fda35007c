package main

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/evictd/evictd/test/contest"
)

// markdown is a report in the making.
type markdown struct{ contest.Markdown }

func (m *markdown) verdicts(all ...verdict) {
	m.Header("Measure", "evictd", "Against", "Ratio", "Target", "Result")
	for _, v := range all {
		if v.ours != "" {
			m.Row(v.measure, v.ours, v.theirs, v.ratio, v.target, v.result)
		}
	}
}

// tables is the report of every part but the queue's. It is empty if none was run.
func (r *results) tables() string {
	others := results{Parts: maps.Clone(r.Parts)}
	if delete(others.Parts, queuePart); len(others.Parts) == 0 {
		return ""
	}
	var out markdown
	out.verdicts(r.verdicts()...)
	out.Header("Hog", "Contender", "Trials", "At the crossing", "Growth stopped", "Dead", "Fastest to slowest", "Least left", "Lost", "Bystanders killed")
	for _, hog := range contests() {
		for _, contender := range []string{evictd, evictdPolling, earlyoom, kubeletNotified, kubelet} {
			if races := r.series(hog + by + contender); len(races) > 0 {
				out.Row(append([]string{hog, contender}, describe(races)...)...)
			}
		}
	}
	return out.String() + "\n" + others.provenance(len(parts)-1)
}

// contests has the order of the second table.
func contests() []string {
	all := []string{memoryObeys, memoryIgnores, diskObeys, diskIgnores}
	for _, w := range workloads {
		all = append(all, w.contest(memory), w.contest(disk))
	}
	all = append(all, amongFiles, fewPods, manyPods, memoryRaces, diskRaces, narrowRaces)
	for _, setting := range []string{inCrowd, onBusyNode, asChartsPod} {
		all = append(all, memory.title()+setting, disk.title()+setting)
	}
	return all
}

func describe(races []race) []string {
	stopped := duration(median(each(races, func(r race) float64 {
		if r.Sated {
			return math.Inf(1)
		}
		return r.GrowthStopped
	})))
	lost, killed := losses(races)
	return []string{
		strconv.Itoa(len(races)),
		fmt.Sprintf("%.0f MiB, %.0f MiB/s", median(each(races, func(r race) float64 { return r.SizeAtCrossing })), median(rates(races))),
		stopped, duration(median(deaths(races))), duration(slices.Min(deaths(races))) + " to " + duration(slices.Max(deaths(races))),
		fmt.Sprintf("%.0f MiB", slices.Min(each(races, func(r race) float64 { return r.LeastLeft }))),
		strconv.Itoa(lost), strconv.Itoa(killed),
	}
}

// provenance says where the parts ran, and which failed. A whole report has so many.
func (r *results) provenance(whole int) (text string) {
	ranOn := map[string][]string{}
	var seconds float64
	for _, name := range slices.Sorted(maps.Keys(r.Parts)) {
		o := r.Parts[name]
		ranOn[o.Machine] = append(ranOn[o.Machine], name)
		seconds += o.Seconds
		for _, job := range slices.Sorted(maps.Keys(o.Failures)) {
			first, _, _ := strings.Cut(o.Failures[job], "\n")
			text += fmt.Sprintf("**Failed:** %s: %.200q\n\n", job, first)
		}
	}
	for _, machine := range slices.Sorted(maps.Keys(ranOn)) {
		if len(ranOn) > 1 || len(r.Parts) < whole {
			text += "Parts " + strings.Join(ranOn[machine], ", ") + ". "
		}
		text += "Measured on " + machine + ".\n"
	}
	return text + fmt.Sprintf("The run took %.1f minutes.\n", seconds/60)
}

func duration(milliseconds float64) string {
	switch {
	case math.IsInf(milliseconds, 1):
		return "by itself"
	case milliseconds >= 1000:
		return fmt.Sprintf("%.2f s", milliseconds/1000)
	case milliseconds >= 100:
		return fmt.Sprintf("%.0f ms", milliseconds)
	}
	return fmt.Sprintf("%.1f ms", milliseconds)
}

func each(races []race, value func(race) float64) (values []float64) {
	for _, r := range races {
		values = append(values, value(r))
	}
	return values
}

func deaths(races []race) []float64 { return each(races, func(r race) float64 { return r.Death }) }

func rates(races []race) []float64 { return each(races, func(r race) float64 { return r.Rate }) }

func losses(races []race) (lost, bystandersKilled int) {
	for _, r := range races {
		if bystandersKilled += r.BystandersKilled; r.Lost {
			lost++
		}
	}
	return lost, bystandersKilled
}

// median is NaN for no values.
func median(values []float64) float64 {
	if len(values) == 0 {
		return math.NaN()
	}
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
