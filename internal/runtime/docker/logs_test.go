package docker

import (
	"strings"
	"testing"
)

func TestLinesMoveOnlyUnderADaemonThatIsKnownToAllowIt(t *testing.T) {
	h := &host{root: "/data"}
	for version, fixed := range map[string]bool{"1.41": false, "1.42": true, "1.100": true, "": true} {
		if got := h.logsOf(strings.Repeat("a", 64), version)[0]; got.FixedOffsets != fixed {
			t.Errorf("with API %q the log is %+v", version, got)
		}
	}
}

func TestOddIDNamesNoLog(t *testing.T) {
	for _, id := range []string{"", "..", "../" + strings.Repeat("a", 61)} {
		if got := (&host{root: "/data"}).logsOf(id, "1.41"); got != nil {
			t.Errorf("%q gives %+v", id, got)
		}
	}
}
