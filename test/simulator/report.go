package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/evictd/evictd/test/simulator/scenario"
)

const (
	// needlessGoal is the most of the episodes that may have a needless kill, and rivalGoal the most as a
	// share of either rival's.
	needlessGoal = 0.005
	rivalGoal    = 1.0 / 20
	seedsShown   = 40
)

func printTable(names []string, scores []score) {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "\t"+strings.Join(names, "\t"))
	share := func(count, of int) string {
		return fmt.Sprintf("%d (%.2f%%)", count, 100*float64(count)/float64(max(of, 1)))
	}
	for _, row := range []struct {
		name   string
		figure func(score) any
	}{
		{"Episodes with a needless kill", func(s score) any { return share(len(s.Needless), s.Episodes) }},
		{"  of those with one trouble", func(s score) any { return share(len(s.Needless)-s.NeedlessDoubles, s.Episodes-s.Doubles) }},
		{"  of those with two at once", func(s score) any { return share(s.NeedlessDoubles, s.Doubles) }},
		{"Preventable exhaustions", func(s score) any { return share(len(s.Preventable), s.Episodes) }},
		{"  that could only have been put off", func(s score) any { return s.OnlyPutOff }},
		{"Other exhaustions", func(s score) any { return s.Exhaustions - len(s.Preventable) }},
		{"Shortages left that evictions could end", func(s score) any { return share(len(s.Unrelieved), s.Episodes) }},
		{"Victims", func(s score) any { return s.Victims }},
		{"  the oracle's fewest", func(s score) any { return s.Fewest }},
		{"  needless", func(s score) any { return s.NeedlessVictims }},
		{"  for a shortage that was about to pass", func(s score) any { return s.Passing }},
		{"Hours of running time destroyed", func(s score) any { return int(s.DestroyedHours) }},
		{"  needlessly", func(s score) any { return int(s.NeedlessHours) }},
		{"Hours of node time simulated in a second", func(s score) any { return fmt.Sprintf("%.1f", s.NodeTime.Hours()/s.Took.Seconds()) }},
	} {
		fmt.Fprint(table, row.name)
		for _, s := range scores {
			fmt.Fprint(table, "\t", row.figure(s))
		}
		fmt.Fprintln(table)
	}
	_ = table.Flush()
}

// printFailures lists the seeds to look at, and tells the story of the worst.
func printFailures(s score) {
	fmt.Printf("\nPreventable exhaustions: %d\nNeedless kills: %d\nShortages left: %d\n",
		s.Preventable[:min(len(s.Preventable), seedsShown)], s.Needless[:min(len(s.Needless), seedsShown)], s.Unrelieved[:min(len(s.Unrelieved), seedsShown)])
	if failing := slices.Concat(s.Preventable, s.Needless); len(failing) > 0 {
		story, _ := storyOf(scenario.Draw(failing[0]), newCore)
		fmt.Printf("\n%s\n\nFor another: make simulate ARGS='-story SEED'\n", story)
	}
}

// printGoals holds the first score against the goals, and against the others.
func printGoals(names []string, scores []score) {
	goal := func(met bool, format string, args ...any) {
		fmt.Printf("%s: %s\n", map[bool]string{true: "met", false: "MISSED"}[met], fmt.Sprintf(format, args...))
	}
	ours, needless := scores[0], float64(len(scores[0].Needless))
	fmt.Println()
	goal(len(ours.Preventable) == 0, "no preventable exhaustion")
	goal(needless <= needlessGoal*float64(ours.Episodes), "needless kills in at most %g%% of the episodes", 100*needlessGoal)
	for i, rival := range scores[1:] {
		goal(needless <= rivalGoal*float64(len(rival.Needless)), "in at most a twentieth as many as %s", names[i+1])
	}
}
