package oom

import (
	"testing"
	"time"
)

func TestReplayedKillsAreToldFromNewOnes(t *testing.T) {
	for name, c := range map[string]struct {
		logged, read time.Duration
		want         bool
	}{
		"replayed":                  {-time.Hour, time.Millisecond, false},
		"just after the start":      {-500 * time.Millisecond, time.Millisecond, true},
		"with the log's clock slow": {-time.Hour, time.Minute, true},
	} {
		if got := isNew(c.logged, c.read); got != c.want {
			t.Errorf("%s: new is %t", name, got)
		}
	}
}
