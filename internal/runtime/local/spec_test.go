package local

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/evictd/evictd/pod"
)

func TestValidateNamesTheFlagAtFault(t *testing.T) {
	for i, c := range []struct {
		change func(*Spec)
		fault  string
	}{
		{func(s *Spec) { s.Name = "A.b_c-" + strings.Repeat("9", 247) }, ""},
		{func(s *Spec) { s.GracePeriod, s.Limits.Memory, s.Requests.Memory = maxGrace, 4<<20, 4<<20 }, ""},
		{func(s *Spec) { s.Name = "" }, "--name"},
		{func(s *Spec) { s.Name = ".." }, "--name"},
		{func(s *Spec) { s.Name = "-a" }, "--name"},
		{func(s *Spec) { s.Name = "a\n" }, "--name"},
		{func(s *Spec) { s.Name = strings.Repeat("a", 254) }, "--name"},
		{func(s *Spec) { s.Namespace = "a/b" }, "--namespace"},
		{func(s *Spec) { s.Requests.EphemeralStorage = -1 }, "negative"},
		{func(s *Spec) { s.Requests.EphemeralStorage, s.Limits.EphemeralStorage = 2, 1 }, "ephemeral-storage is above"},
		{func(s *Spec) { s.Limits.Memory = 512 }, "the least is 4Mi"},
		{func(s *Spec) { s.GracePeriod = -time.Second }, "--grace-period"},
		{func(s *Spec) { s.GracePeriod = maxGrace + 1 }, "--grace-period"},
		{func(s *Spec) { s.Charge = []string{"/srv/../etc"} }, "--charge"},
		{func(s *Spec) { s.Charge = slices.Repeat([]string{"/srv"}, maxCharged+1) }, "--charge"},
	} {
		spec := Spec{Name: "build", Namespace: "default"}
		c.change(&spec)
		err := spec.Validate()
		if c.fault == "" && err != nil || c.fault != "" && (!errors.Is(err, ErrInvalid) || !strings.Contains(err.Error(), c.fault)) {
			t.Errorf("case %d: got %v, want the fault %q", i, err, c.fault)
		}
	}
}

func TestLimitWithNoRequestIsAlsoTheRequest(t *testing.T) {
	got := Spec{Requests: pod.Resources{EphemeralStorage: 1}, Limits: pod.Resources{Memory: 8 << 20, EphemeralStorage: 2}}.Pod()
	if got.Requests != (pod.Resources{Memory: 8 << 20, EphemeralStorage: 1}) || got.QoS != pod.Guaranteed {
		t.Errorf("got %+v", got)
	}
}
