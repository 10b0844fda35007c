package admission

import (
	"testing"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/pod"
)

func TestPressureRejectsAsTheKubeletDoes(t *testing.T) {
	const yes, no, unknown = eviction.True, eviction.False, eviction.Unknown
	bestEffort, guaranteed := pod.Pod{QoS: pod.BestEffort}, pod.Pod{QoS: pod.Guaranteed}
	tolerating := pod.Pod{QoS: pod.BestEffort, ToleratesMemoryPressure: true}
	for name, c := range map[string]struct {
		memory, disk, pids eviction.Status
		pod                pod.Pod
		reason, conditions string
	}{
		"no condition":                 {no, no, no, bestEffort, "", ""},
		"unknown refuses nobody":       {unknown, unknown, unknown, bestEffort, "", ""},
		"memory, best effort":          {yes, no, no, bestEffort, "MemoryPressure", "[MemoryPressure]"},
		"memory, tolerated":            {yes, no, no, tolerating, "", ""},
		"memory, burstable":            {yes, unknown, no, pod.Pod{QoS: pod.Burstable}, "", ""},
		"disk, guaranteed":             {no, yes, no, guaranteed, "DiskPressure", "[DiskPressure]"},
		"disk, protected":              {no, yes, no, pod.Pod{Protected: true}, "DiskPressure", "[DiskPressure]"},
		"pids, tolerating":             {no, no, yes, tolerating, "PIDPressure", "[PIDPressure]"},
		"memory and disk, guaranteed":  {yes, yes, no, guaranteed, "DiskPressure", "[MemoryPressure DiskPressure]"},
		"everything, critical":         {yes, yes, yes, pod.Pod{Priority: pod.CriticalPriority}, "", ""},
		"everything, static":           {yes, yes, yes, pod.Pod{Static: true}, "", ""},
		"disk, just short of critical": {no, yes, no, pod.Pod{Priority: pod.CriticalPriority - 1}, "DiskPressure", "[DiskPressure]"},
	} {
		want := Verdict{Admit: true}
		if c.reason != "" {
			want = Verdict{Reason: c.reason, Message: "The node had condition: " + c.conditions + ". "}
		}
		conditions := []eviction.Condition{
			{Type: eviction.MemoryPressure, Status: c.memory}, {Type: eviction.DiskPressure, Status: c.disk}, {Type: eviction.PIDPressure, Status: c.pids},
		}
		if got := Pressure(conditions, c.pod); got != want {
			t.Errorf("%s: got %+v, want %+v", name, got, want)
		}
	}
}
