package oracle

import (
	"slices"
	"testing"
	"time"

	"github.com/evictd/evictd/test/simulator/scenario"
)

// episodeOf has a threshold of 1000, which the pods' bases meet exactly. Those named are evicted a
// second apart, from 10 s on.
func episodeOf(pods []scenario.Pod, victims ...string) Episode {
	e := Episode{Scenario: &scenario.Scenario{Resource: scenario.Memory, Length: time.Minute, Threshold: 1000, Capacity: 1000, Pods: pods}, FirstShortAt: 1}
	for i := range pods {
		life := &Life{Pod: &pods[i], AvailableThen: -1}
		if turn := slices.Index(victims, life.Name); turn >= 0 {
			life.ChosenAt = time.Duration(10+turn) * time.Second
			life.DiedAt = life.ChosenAt + time.Millisecond
		}
		e.Capacity, e.Lives = e.Capacity+life.Base, append(e.Lives, life)
	}
	return e
}

var (
	leak = scenario.Curve{Shape: scenario.SlowLeak, Size: 5, Rise: time.Second}
	step = scenario.Curve{Shape: scenario.Ramp, Size: 100, Rise: time.Second}

	small = scenario.Pod{Name: "small", Base: 60}
	twin  = scenario.Pod{Name: "twin", Base: 60}
	large = scenario.Pod{Name: "large", Base: 500, Priority: 9}
)

func TestNeedlessVictims(t *testing.T) {
	leaker := scenario.Pod{Name: "leaker", Base: 10, Curve: leak}
	database := scenario.Pod{Name: "database", Curve: step, KeptGrowth: true}
	host := func(curve scenario.Curve) scenario.Pod { return scenario.Pod{Name: "host", Host: true, Curve: curve} }
	for name, c := range map[string]struct {
		pods              []scenario.Pod
		victims, needless []string
		fewest            int
	}{
		"a leaker":                        {[]scenario.Pod{small, leaker}, []string{"leaker"}, nil, 1},
		"a bystander before a leaker":     {[]scenario.Pod{small, leaker}, []string{"small", "leaker"}, []string{"small"}, 1},
		"a bystander instead of a leaker": {[]scenario.Pod{small, leaker}, []string{"small"}, []string{"small"}, 1},
		"a pod for a host leak":           {[]scenario.Pod{large, host(leak)}, []string{"large"}, []string{"large"}, 0},
		"a pod for a host's step":         {[]scenario.Pod{large, host(step)}, []string{"large"}, nil, 1},
		"two that are both needed":        {[]scenario.Pod{small, twin, host(step)}, []string{"small", "twin"}, nil, 2},
		"a small one, then a large":       {[]scenario.Pod{small, large, host(step)}, []string{"small", "large"}, []string{"small"}, 1},
		"out of rank":                     {[]scenario.Pod{small, twin, large, host(step)}, []string{"large"}, []string{"large"}, 1},
		"a database that frees nothing":   {[]scenario.Pod{database}, []string{"database"}, []string{"database"}, 0},
	} {
		j := Judge(episodeOf(c.pods, c.victims...))
		var needless []string
		for life := range j.Needless {
			needless = append(needless, life.Name)
		}
		if !slices.Equal(needless, c.needless) || j.Fewest != c.fewest {
			t.Errorf("%s: %q are needless and the fewest is %d, want %q and %d", name, needless, j.Fewest, c.needless, c.fewest)
		}
	}
}

func TestExhaustionIsPreventableOnlyIfACandidateCausesIt(t *testing.T) {
	for _, protected := range []bool{false, true} {
		e := episodeOf([]scenario.Pod{large, {Name: "leaker", Curve: leak, Protected: protected}})
		if e.ExhaustedAt = 200 * time.Second; Judge(e).Preventable == protected {
			t.Errorf("with the leaker protected=%t, preventable is %[1]t", protected)
		}
	}
}
