package eviction_test

import (
	"strings"
	"testing"

	"github.com/evictd/evictd/eviction"
)

func TestThresholdsAreReadAsTheFlagsSpellThem(t *testing.T) {
	for text, want := range map[string]eviction.Threshold{
		"memory.available<500Mi":    {Signal: eviction.MemoryAvailable, Value: eviction.Value{Quantity: 500 << 20}},
		"memory.stall>40%":          {Signal: eviction.MemoryStall, Value: eviction.Value{Fraction: 0.4}},
		"nodefs.available<10%:20Gi": {Signal: eviction.NodeFsAvailable, Value: eviction.Value{Fraction: 0.1, Quantity: 20 << 30}},
		"data.inodesFree < 10k":     {Signal: "data.inodesFree", Value: eviction.Value{Quantity: 10_000}},
		"pid.available<0%":          {Signal: eviction.PIDAvailable},
	} {
		if got, err := eviction.ParseThreshold(text); err != nil || got != want {
			t.Errorf("%q gives %+v, %v; want %+v", text, got, err, want)
		}
	}
}

func TestBadThresholdFailsWithItsCause(t *testing.T) {
	for text, want := range map[string]string{
		"memory.available":      "is not SIGNAL<VALUE",
		"<1Gi":                  `unknown signal ""`,
		"memory.availble<1Gi":   `unknown signal "memory.availble"`,
		"emptydirfs.limit<1Gi":  "takes no threshold",
		"memory.available<=1Gi": `"memory.available" takes "<", not "<="`,
		"memory.stall<40%":      `"memory.stall" takes ">", not "<"`,
		"memory.stall>1Gi":      "is a percentage with no cap",
		"memory.available<500m": `"memory.available": "500m" is in thousandths of a byte`,
		"pid.available<1.5":     "is not a whole number",
		"nodefs.available<101%": "is above 100%",
	} {
		if _, err := eviction.ParseThreshold(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func FuzzWhatIsParsedIsValid(f *testing.F) {
	for _, seed := range []string{"memory.stall>99.999999%", "data.available<100%:1Gi", "pid.available<1e3", "a.inodesFree<.5%:+1k"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		threshold, err := eviction.ParseThreshold(text)
		if err != nil {
			return
		}
		var filesystems []string
		if name := threshold.Signal.Filesystem(); name != "" {
			filesystems = append(filesystems, name)
		}
		if err := (eviction.Policy{Thresholds: []eviction.Threshold{threshold}}).Validate(filesystems...); err != nil {
			t.Errorf("%q gives %+v: %v", text, threshold, err)
		}
	})
}
