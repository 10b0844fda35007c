package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/evictd/evictd/test/contest"
)

const (
	manualPath = "docs/scorecard.md"
	readmePath = "README.md"
)

func (r *results) publish() error {
	return errors.Join(contest.Publish(manualPath, "make score", r.tables()), contest.Publish(readmePath, "make score", r.summary()))
}

// heatsOn calls f with each heat that has been run on a platform, in the order of the incidents.
func (r *results) heatsOn(p platformName, f func(incident string, h *heat)) {
	for _, i := range incidents {
		if h := r.Heats[heatName(i.name, p)]; h != nil {
			f(i.name, h)
		}
	}
}

// tables has a row for each heat. It is empty if none was run.
func (r *results) tables() string {
	var out contest.Markdown
	var machines []string
	for _, p := range platformNames {
		begun := false
		r.heatsOn(p, func(incident string, h *heat) {
			if !begun {
				out.Header(p.title(), alone.title(p), earlyoom.title(p), evictd.title(p), "Goal")
				begun = true
			}
			out.Row(incident, h.Contenders[alone].cell(), h.Contenders[earlyoom].cell(), h.Contenders[evictd].cell(), h.verdict())
			if !slices.Contains(machines, h.Machine) {
				machines = append(machines, h.Machine)
			}
		})
	}
	if machines == nil {
		return ""
	}
	return out.String() + "\nMeasured on " + strings.Join(machines, ", and on ") + ".\n"
}

func (r *result) cell() string {
	switch {
	case r == nil:
		return ""
	case r.Failure != "":
		return "failed"
	}
	cell := fmt.Sprintf("%d·%d·%s·%.0fs", len(r.InnocentsLost), r.exhaustions(), r.Requests.percent(), r.Unhealthy.Seconds())
	if r.Jobs.Offered > 0 {
		cell += fmt.Sprintf("·%d/%d", r.Jobs.Finished, r.Jobs.Offered)
	}
	return cell
}

func (h *heat) verdict() string {
	if h.failure() != nil {
		return "**not judged**"
	}
	if missed := h.misses(); missed != nil {
		return "**missed: " + strings.Join(missed, ", ") + "**"
	}
	return "met"
}

// summary adds up each contender's results on each platform. A heat that failed counts for nobody, and not as met.
func (r *results) summary() string {
	if len(r.Heats) == 0 {
		return ""
	}
	var out contest.Markdown
	out.Header("Contender", "Incidents", "Innocents lost", "Exhaustions", "Requests", "Jobs", "Unhealthy")
	var met, all int
	for _, p := range platformNames {
		for _, c := range contenders {
			var sum result
			var count int
			r.heatsOn(p, func(_ string, h *heat) {
				if one := h.Contenders[c]; one != nil && h.failure() == nil {
					count++
					sum.InnocentsLost = append(sum.InnocentsLost, one.InnocentsLost...)
					sum.OOMKills += one.exhaustions()
					sum.Requests.add(one.Requests)
					sum.Jobs.add(one.Jobs)
					sum.Unhealthy += one.Unhealthy
				}
			})
			if count > 0 {
				out.Row(p.title()+", "+c.title(p), strconv.Itoa(count), strconv.Itoa(len(sum.InnocentsLost)), strconv.Itoa(sum.exhaustions()),
					sum.Requests.percent(), fmt.Sprintf("%d/%d", sum.Jobs.Finished, sum.Jobs.Offered), fmt.Sprintf("%.0fs", sum.Unhealthy.Seconds()))
			}
		}
		r.heatsOn(p, func(_ string, h *heat) {
			if all++; h.failure() == nil && h.misses() == nil {
				met++
			}
		})
	}
	return out.String() + fmt.Sprintf("\nIn %d of these %d, evictd lost no innocent and was no worse than the best of the others.\n", met, all)
}
