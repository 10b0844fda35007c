package container

import (
	"strings"
	"testing"

	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/pod"
)

func TestRulesLabelsAndPatternsCombine(t *testing.T) {
	type (
		labels = map[string]string
		rule   = runtime.ContainerRule
	)
	yes, no := new(true), new(false)
	for name, c := range map[string]struct {
		rule  rule
		found Found
		want  string
	}{
		"rule protects":                     {rule{Protected: yes}, Found{Labels: labels{labelProtected: "false", labelDisposable: ""}}, "protected spared"},
		"rule protects what a pattern took": {rule{Protected: yes}, Found{Name: "ci-1"}, "protected spared"},
		"rule protects in spite of --rm":    {rule{Protected: yes}, Found{AutoRemove: true}, "protected spared"},
		"protection outweighs the rest":     {rule{Protected: yes, Disposable: yes, Pausable: yes, Restart: yes}, Found{}, "protected spared"},
		"critical by rule":                  {rule{Priority: new(int32(pod.CriticalPriority)), Pausable: yes}, Found{Name: "ci-1"}, "spared"},
		"rule lifts a label's protection":   {rule{Protected: no}, Found{Labels: labels{labelProtected: ""}}, ""},
		"but not a bad label's":             {rule{Protected: no}, Found{Labels: labels{"evictd/protectd": ""}}, "protected spared"},
		"nor an infra container's":          {rule{Protected: no}, Found{Protected: true}, "protected spared"},
		"rule hands over":                   {rule{Disposable: yes, Restart: yes}, Found{}, "disposable"},
		"label keeps against a rule":        {rule{Disposable: yes}, Found{Labels: labels{labelDisposable: "false"}}, "spared"},
		"rule keeps against a label":        {rule{Disposable: no}, Found{Labels: labels{labelDisposable: "true"}}, "spared"},
		"rule keeps against a pattern":      {rule{Disposable: no, Restart: yes}, Found{Name: "ci-1"}, "restart spared"},
		"nothing keeps against --rm":        {rule{Disposable: no, Restart: yes}, Found{AutoRemove: true}, "disposable"},
		"pausable by label":                 {rule{}, Found{Labels: labels{labelPausable: ""}}, "pausable"},
		"pausable by rule":                  {rule{Pausable: yes}, Found{Labels: labels{labelPausable: "false"}}, "pausable"},
		"not pausable by rule":              {rule{Pausable: no}, Found{Labels: labels{labelPausable: ""}}, ""},
	} {
		c.rule.Name = "*"
		settings := &runtime.Settings{Disposable: []string{"ci-*"}, ContainerRules: []rule{c.rule}}
		treatment, _ := TreatmentOf(settings, c.found)
		var got []string
		for i, on := range []bool{treatment.Pod.Protected, Disposable(settings, c.found), treatment.Pausable, treatment.Restart, Spared(settings, c.found)} {
			if on {
				got = append(got, []string{"protected", "disposable", "pausable", "restart", "spared"}[i])
			}
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestRuleOutweighsLabelsOnlyInWhatItSets(t *testing.T) {
	settings := &runtime.Settings{ContainerRules: []runtime.ContainerRule{{Name: "db", Priority: new(int32(0)), Requests: pod.Resources{Memory: 2 << 30}}}}
	got, err := TreatmentOf(settings, Found{Name: "db", Labels: map[string]string{labelPriority: "7", labelStorage: "1Gi"}})
	if p := got.Pod; err != nil || p.Priority != 0 || p.Requests != (pod.Resources{Memory: 2 << 30, EphemeralStorage: 1 << 30}) || p.QoS != pod.Burstable {
		t.Errorf("got %+v, %v", p, err)
	}
}

func TestOnlyAProtectionThatAUserAskedForIsDivisible(t *testing.T) {
	settings := &runtime.Settings{ContainerRules: []runtime.ContainerRule{{Name: "db", Protected: new(true)}}}
	for name, c := range map[string]struct {
		found Found
		want  bool
	}{
		"a label":                {Found{Labels: map[string]string{labelProtected: ""}}, true},
		"a rule":                 {Found{Name: "db"}, true},
		"the runtime":            {Found{Protected: true}, false},
		"the runtime and a rule": {Found{Name: "db", Protected: true}, false},
		"a bad label":            {Found{Name: "db", Labels: map[string]string{labelPriority: "high"}}, false},
	} {
		if got, _ := TreatmentOf(settings, c.found); !got.Pod.Protected || got.Pod.Divisible() != c.want {
			t.Errorf("protected by %s: %+v", name, got.Pod)
		}
	}
}
