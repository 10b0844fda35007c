package admit_test

import (
	"testing"
	"time"

	"github.com/evictd/evictd/admission"
	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/admit"
	"github.com/evictd/evictd/internal/config"
	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/sys/peer"
	"github.com/evictd/evictd/pod"
	"github.com/evictd/evictd/stats"
	"github.com/evictd/evictd/test/fake"
)

func TestGatedContainerIsJudgedWithItsRulesAndItsPredecessor(t *testing.T) {
	n := fake.Start(t, fake.Options{})
	n.Reload(func(s *config.Settings) {
		s.ContainerRules = []runtime.ContainerRule{
			{Name: "vital", Priority: new(int32(pod.CriticalPriority))}, {Label: "tier=data", Requests: pod.Resources{Memory: 1}},
		}
	})
	n.Runtimes.All[0].Replaces = func(candidate pod.Ref, _ bool) bool { return candidate.Name == "web" }
	n.Admitter.Observe([]eviction.Condition{{Type: eviction.MemoryPressure, Status: eviction.True}}, stats.Now().Add(time.Hour))
	want := func(name string, container *admit.Container, admitted bool) {
		t.Helper()
		candidate := admission.Candidate{Pod: pod.Pod{Ref: pod.Ref{Name: name}, QoS: pod.BestEffort}, Fixed: true}
		if answer, err := n.Admitter.Apply(t.Context(), admit.Application{Candidate: candidate, Container: container}); err != nil || answer.Admit != admitted {
			t.Errorf("%s as %+v: got %+v, %v", name, container, answer, err)
		}
	}
	want("new", &admit.Container{}, false)
	want("new", &admit.Container{Labels: map[string]string{"tier": "data"}}, true)
	for _, name := range []string{"vital", "web"} {
		want(name, &admit.Container{}, true)
		want(name, nil, false)
	}
	_, err := n.Admitter.SetDrained(t.Context(), true, peer.Caller{})
	fake.Check(t, err)
	want("web", &admit.Container{}, false)
}
