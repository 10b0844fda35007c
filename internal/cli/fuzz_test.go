package cli

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/evictd/evictd/internal/inspect"
	"github.com/evictd/evictd/internal/runtime/local"
	"github.com/evictd/evictd/internal/sys/draw"
	"github.com/evictd/evictd/pod"
)

func FuzzTopKeysChooseAShownSignal(f *testing.F) {
	f.Add([]byte("ss\tn\x1b[As"))
	f.Fuzz(func(t *testing.T, keys []byte) {
		status, view := fillingDisk(), newTopView()
		status.Line = &inspect.Line{Signal: status.Signals[0].Signal}
		view.update(status, nil)
		for _, key := range keys {
			before := view.query()
			changed := view.handleKey(key)
			after := view.query()
			shown := slices.ContainsFunc(status.Folded(), func(s inspect.Signal) bool { return s.Signal == after.Line })
			if changed != (after != before) || changed && !slices.Contains([]byte("sn\t"), key) || !shown && after.Line != inspect.NearestSignal {
				t.Fatalf("%q leads from %s to %s, and reports %t", key, before.Line, after.Line, changed)
			}
		}
	})
}

func FuzzRequestsAndLimitsRoundTrip(f *testing.F) {
	f.Add("memory=1Gi,ephemeral-storage=1.5k", "memory=2e9")
	f.Add("memory=8Ei", "=,")
	f.Fuzz(func(t *testing.T, requests, limits string) {
		spec, again := local.Spec{Name: "a", Namespace: "b"}, local.Spec{Name: "a", Namespace: "b"}
		if err := completeSpec(&spec, []string{requests}, []string{limits}, []string{"true"}); err != nil {
			if !strings.Contains(err.Error(), "--request") && !strings.Contains(err.Error(), "--limit") {
				t.Errorf("the error names no flag: %v", err)
			}
			return
		}
		spell := func(r pod.Resources) []string {
			return []string{fmt.Sprint("memory=", r.Memory), fmt.Sprint("ephemeral-storage=", r.EphemeralStorage)}
		}
		err := completeSpec(&again, spell(spec.Requests), spell(spec.Limits), []string{"true"})
		if err != nil || again.Requests != spec.Requests || again.Limits != spec.Limits {
			t.Errorf("%+v is read back as %+v: %v", spec, again, err)
		}
	})
}

func FuzzSecondsRoundTrip(f *testing.F) {
	for _, text := range []string{"30", "2m", "-1", "18446744073709551615"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var d, again *time.Duration
		if parseSeconds(&d)(text) == nil && (*d < 0 || parseSeconds(&again)(d.String()) != nil || *again != *d) {
			t.Errorf("%q is read as %s, and that as %v", text, d, again)
		}
	})
}

func FuzzJSONIsPrintableAndKeepsItsValue(f *testing.F) {
	f.Add("a\u009b31m\u202e\n\x7fé")
	f.Add("\U000e0041")
	f.Fuzz(func(t *testing.T, text string) {
		text = string([]rune(text))
		var out strings.Builder
		var again string
		if err := printJSON(&out, text); err != nil {
			t.Fatal(err)
		}
		line := strings.TrimSuffix(out.String(), "\n")
		if err := json.Unmarshal([]byte(line), &again); err != nil || again != text || draw.Printable(line) != line {
			t.Errorf("%q is printed as %q: %v", text, line, err)
		}
	})
}
