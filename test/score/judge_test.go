package main

import (
	"slices"
	"strings"
	"testing"
	"time"
)

func TestMisses(t *testing.T) {
	best := result{Requests: tally{800, 800}, Jobs: tally{6, 6}, Unhealthy: time.Second}
	// A rival that is bad in every way must not excuse evictd.
	worst := result{InnocentsLost: []string{"orders"}, OOMKills: 9, Unhealthy: window}
	for want, changes := range map[string][]func(*result){
		"": {
			func(*result) {},
			func(r *result) { r.Requests.Finished, r.Jobs.Finished, r.Unhealthy = 760, 5, 6*time.Second },
		},
		"innocents":   {func(r *result) { r.InnocentsLost = []string{"cache"} }},
		"exhaustions": {func(r *result) { r.OOMKills = 1 }, func(r *result) { r.DiskFull = true }, func(r *result) { r.ForksFailed = true }},
		"requests":    {func(r *result) { r.Requests.Finished = 759 }},
		"jobs":        {func(r *result) { r.Jobs.Finished = 4 }, func(r *result) { r.Jobs = tally{5, 5} }},
		"time":        {func(r *result) { r.Unhealthy = 6*time.Second + 1 }},
	} {
		for _, change := range changes {
			ours := best
			change(&ours)
			if got := strings.Join(misses(&ours, []*result{&worst, &best}), " "); got != want {
				t.Errorf("%+v misses %q, want %q", ours, got, want)
			}
		}
	}
	if got := misses(&worst, []*result{&worst}); !slices.Equal(got, []string{"innocents"}) {
		t.Errorf("an innocent that the rival lost too gives %q", got)
	}
}

func TestCoveredCountsEachMomentOnceAndOnlyInTheWindow(t *testing.T) {
	if got := covered([]spell{{8, 20}, {1, 4}, {2, 3}, {3, 5}, {30, 40}}, 10); got != 6 {
		t.Errorf("got %d, want 6", got)
	}
}

func TestTablesShowMissesAndFailures(t *testing.T) {
	all := results{Heats: map[string]*heat{
		"jvm-leak/docker": {Machine: "a machine", Contenders: map[contender]*result{
			alone:  {OOMKills: 1, DiskFull: true, Requests: tally{799, 800}, Unhealthy: 3 * time.Second},
			evictd: {Requests: tally{800, 800}},
		}},
		"make-j/docker": {Machine: "a machine", Contenders: map[contender]*result{
			alone:  {Jobs: tally{3, 6}},
			evictd: {Jobs: tally{0, 6}, InnocentsLost: []string{"cache"}},
		}},
		"make-j/kubernetes": {Machine: "a machine", Contenders: map[contender]*result{alone: {Failure: "no kubelet"}, evictd: {}}},
	}}
	report := all.tables() + all.summary()
	for _, want := range []string{
		"| jvm-leak | 0·2·99%·3s |  | 0·0·100%·0s | met |",
		"| 1·0·0%·0s·0/6 | **missed: innocents, jobs** |",
		"| make-j | failed |  | 0·0·0%·0s | **not judged** |",
		"| Docker, no agent | 2 | 0 | 2 | 99% | 3/6 | 3s |",
		"| Docker, evictd | 2 | 1 | 0 | 100% | 0/6 | 0s |",
		"In 1 of these 3,",
	} {
		if !strings.Contains(report, want) {
			t.Errorf("no %q in:\n%s", want, report)
		}
	}
	if strings.Contains(report, "Kubernetes, evictd") {
		t.Errorf("a heat that failed is added up:\n%s", report)
	}
	for name, h := range all.Heats {
		if got := h.fault(); (got == nil) != (name == "jvm-leak/docker") {
			t.Errorf("the fault of %s is %v", name, got)
		}
	}
}

func TestEachInnocentServiceHasAWitness(t *testing.T) {
	for _, i := range incidents {
		for _, s := range i.services {
			if s.witness == nil && !slices.Contains(i.guilty, s.name) {
				t.Errorf("in %s nothing would show the loss of %s", i.name, s.name)
			}
		}
	}
}
