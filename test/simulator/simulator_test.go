package main

import (
	"testing"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/test/simulator/scenario"
)

// Each of these seeds once failed, in the way that its name denies.
func TestSeedsThatOnceFailed(t *testing.T) {
	for name, seed := range map[string]uint64{
		"a periodic burst is no runaway beside a host leak":          58,
		"a pod that is frozen across a window keeps its surge":       133,
		"a slow sawtooth is no leak":                                 138,
		"what a deleted pod leaves is no growth of the host's":       178,
		"room is kept for swings when a writer is stopped":           278,
		"a young host leak is seen beside a ramp":                    304,
		"a ramp that has ended is no leak":                           343,
		"ten seconds of a build are no leak":                         358,
		"the last safe moment outlasts a restart":                    394,
		"a short freeze leaves time for another":                     406,
		"past the threshold, the fastest writer is seen coming":      2377,
		"a second runaway is frozen while the first dies":            3399,
		"a leak on the host does not excuse a pod's larger one":      1000014,
		"nor a slow writer whose data stays":                         1002882,
		"a pod that is slow to size is not blamed for a host's step": 3467,
		"a writer is traced while a victim gives back":               1005513,
		"a protected pod's swings do not hide a leak":                1006444,
		"nor do those of its neighbours":                             1004960,
		"a set is not given up after its first pod":                  1000545,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if story, j := storyOf(scenario.Draw(seed), newCore); len(j.Needless) > 0 || j.Preventable {
				t.Error(story)
			}
		})
	}
}

// The bounds are what the core reaches on these seeds. Lower them when it does better.
func TestQuickShareOfTheSeeds(t *testing.T) {
	const episodes, mostNeedless, mostUnrelieved = 200, 3, 8
	s := playAll(0, episodes, newCore)
	tell := func(what string, seeds []uint64, most int) {
		if len(seeds) <= most {
			return
		}
		t.Errorf("%s: seeds %d, want at most %d", what, seeds, most)
		for _, seed := range seeds[:min(len(seeds), 5)] {
			story, _ := storyOf(scenario.Draw(seed), newCore)
			t.Log(story)
		}
	}
	tell("preventable exhaustions", s.Preventable, 0)
	tell("needless kills", s.Needless, mostNeedless)
	tell("shortages left", s.Unrelieved, mostUnrelieved)
}

func TestEpisodeRepeats(t *testing.T) {
	for seed := range uint64(3) {
		first, _ := storyOf(scenario.Draw(seed), newCore)
		if second, _ := storyOf(scenario.Draw(seed), newCore); first != second {
			t.Errorf("two stories:\n%s\n\n%s", first, second)
		}
	}
}

// idle evicts nobody.
type idle struct{}

func (idle) step(eviction.Input) eviction.Decision { return eviction.Decision{Next: kubeletPeriod} }
func (idle) restart()                              {}

func TestNeitherDoingNothingNorTheKubeletsRuleScoresWell(t *testing.T) {
	const episodes = 50
	nothing := playAll(0, episodes, func(eviction.Policy) contender { return idle{} })
	if len(nothing.Needless) > 0 || len(nothing.Preventable) < episodes/10 || len(nothing.Unrelieved) < episodes/10 {
		t.Errorf("doing nothing: %+v", nothing)
	}
	if s := playAll(0, episodes, newKubelet); len(s.Needless) < episodes/10 {
		t.Errorf("the kubelet's rule: %+v", s)
	}
}
