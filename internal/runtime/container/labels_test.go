package container

import (
	"strings"
	"testing"
	"time"

	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/pod"
)

func TestLabelsOverrideTheContainersOwnSettings(t *testing.T) {
	found := Found{Limits: pod.Resources{Memory: 1 << 30}, Grace: time.Minute}
	if got, err := Describe(found); err != nil || got.Requests.Memory != 1<<30 || got.QoS != pod.Guaranteed || got.GracePeriod != time.Minute {
		t.Errorf("without labels: %+v, %v", got, err)
	}
	found.Labels = map[string]string{
		labelPriority: " -5 ", labelMemory: "64Mi", labelStorage: "1Gi", labelLimit: "2Gi", labelGrace: "0s", "maintainer": "anybody",
	}
	got, err := Describe(found)
	if err != nil || got.Priority != -5 || got.GracePeriod != 0 || got.QoS != pod.Burstable || got.Protected ||
		got.Requests != (pod.Resources{Memory: 64 << 20, EphemeralStorage: 1 << 30}) || got.Limits.EphemeralStorage != 2<<30 {
		t.Errorf("with labels: %+v, %v", got, err)
	}
}

func TestALabelThatCannotBeReadProtects(t *testing.T) {
	for _, c := range []struct{ key, value, want string }{
		{labelPriority, "3000000000", "32 bits"},
		{labelMemory, "lots", labelMemory},
		{labelGrace, "-1s", "not a duration"},
		{labelProtected, "perhaps", labelProtected},
		{labelDisposable, "perhaps", labelDisposable},
		{"evictd/protectd", "true", labelProtected},
	} {
		got, err := Describe(Found{Labels: map[string]string{c.key: c.value}})
		if !got.Protected || err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s=%s: protected is %v, and the error %v lacks %q", c.key, c.value, got.Protected, err, c.want)
		}
	}
}

func TestOnlyMarkedContainersAreDisposable(t *testing.T) {
	type labels = map[string]string
	settings := &runtime.Settings{Disposable: []string{"ci-*", "role=build*", "temporary=*"}}
	for name, c := range map[string]struct {
		found Found
		want  bool
	}{
		"unmarked":               {Found{Name: "database"}, false},
		"name":                   {Found{Name: "ci-17"}, true},
		"part of a name":         {Found{Name: "my-ci-17"}, false},
		"label's value":          {Found{Labels: labels{"role": "builder"}}, true},
		"another value":          {Found{Labels: labels{"role": "web"}}, false},
		"empty value":            {Found{Labels: labels{"temporary": ""}}, true},
		"name like a label":      {Found{Name: "role=build"}, false},
		"bare own label":         {Found{Labels: labels{labelDisposable: ""}}, true},
		"own label over pattern": {Found{Name: "ci-17", Labels: labels{labelDisposable: "false"}}, false},
		"protected":              {Found{Name: "ci-17", Labels: labels{labelProtected: ""}}, false},
		"critical":               {Found{Name: "ci-17", Labels: labels{labelPriority: "2000000000"}}, false},
		"misspelt label":         {Found{Name: "ci-17", Labels: labels{"evictd/disposible": "false"}}, false},
		"--rm":                   {Found{AutoRemove: true, Labels: labels{labelDisposable: "false"}}, true},
	} {
		if got := Disposable(settings, c.found); got != c.want {
			t.Errorf("%s: disposable is %v", name, got)
		}
	}
}
