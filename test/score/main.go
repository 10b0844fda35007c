// Command score stages incidents with real programs on Docker and on Kubernetes, and compares
// evictd with no agent, the kubelet and earlyoom. docs/scorecard.md gives the method.
//
// It exits 1 if an incident cannot be staged, or if an innocent is lost with evictd.
package main

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/evictd/evictd/test/contest"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

type options struct {
	only, on, results string
	merge, docs       bool
}

func main() {
	var o options
	flag.StringVar(&o.only, "only", strings.Join(incidentNames(), ","), "the `incidents` to run, or none")
	flag.StringVar(&o.on, "on", "docker,kubernetes", "the `platforms` to run them on")
	flag.StringVar(&o.results, "results", ".cache/score.json", "`file` for the raw results, with the agents' logs")
	flag.BoolVar(&o.merge, "merge", false, "keep that file's results for what is not run")
	flag.BoolVar(&o.docs, "docs", false, "rewrite the tables of "+manualPath+" and "+readmePath)
	flag.Parse()
	if err := run(o); err != nil {
		fmt.Fprintln(os.Stderr, "score:", err)
		os.Exit(1)
	}
}

func incidentNames() (names []string) {
	for _, i := range incidents {
		names = append(names, i.name)
	}
	return names
}

// choose splits a flag's list, each word of which must be known.
func choose[T ~string](list string, known []T) (chosen []T, err error) {
	for word := range strings.SplitSeq(list, ",") {
		if word != "none" && !slices.Contains(known, T(word)) {
			return nil, fmt.Errorf("no %q among %q", word, known)
		}
		chosen = append(chosen, T(word))
	}
	return chosen, nil
}

func run(o options) (err error) {
	chosen, err := choose(o.only, incidentNames())
	if err != nil {
		return fmt.Errorf("-only: %w", err)
	}
	platforms, err := choose(o.on, platformNames)
	if err != nil {
		return fmt.Errorf("-on: %w", err)
	}
	all := results{Version: resultsVersion, Heats: map[string]*heat{}}
	if o.merge {
		if err := contest.Load(o.results, resultsVersion, &all); err != nil {
			return err
		}
	}
	binaries, err := node.Build(node.Agent)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, binaries.Close()) }()
	nodetest.Use(binaries)

	var faults []error
	for _, i := range incidents {
		if !slices.Contains(chosen, i.name) {
			continue
		}
		heats := i.run(platforms)
		for _, name := range slices.Sorted(maps.Keys(heats)) {
			if err := heats[name].fault(); err != nil {
				faults = append(faults, fmt.Errorf("%s: %w", name, err))
			}
			fmt.Fprintf(os.Stderr, "%s: %s\n", name, heats[name].verdict())
		}
		maps.Copy(all.Heats, heats)
		faults = append(faults, contest.Save(o.results, all))
	}
	fmt.Print("\n", all.tables(), "\n", all.summary())
	if o.docs {
		faults = append(faults, all.publish())
	}
	return errors.Join(faults...)
}
