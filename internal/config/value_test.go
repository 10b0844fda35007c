package config

import (
	"testing"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/sys/document"
	"github.com/evictd/evictd/pod"
)

func TestFormatValue(t *testing.T) {
	for text, want := range map[string]string{
		"500Mi": "500Mi", "1.5Gi": "1536Mi", "2G": "2G", "1048576": "1Mi", "0.1Gi": "107374183", "1288490188800m": "1288490189",
		"10%": "10%", "7.50%": "7.5%", "0.001%": "0.001%", "33.33%": "33.33%", "10%:20Gi": "10%:20Gi", "100%:1Gi": "100%:1Gi",
		"0%": "0", "100%": "0", "100.0%": "0",
	} {
		value, err := eviction.ParseValue(eviction.NodeFsAvailable, text)
		must(t, err)
		equal(t, text, FormatValue(value), want)
	}
}

func TestParseResources(t *testing.T) {
	for list, want := range map[string]pod.Resources{
		"": {}, "memory=1Gi, ephemeral-storage=2Gi": {Memory: gi, EphemeralStorage: 2 * gi},
	} {
		got, err := ParseResources(list)
		must(t, err)
		equal(t, list, got, want)
	}
	for list, want := range map[string]string{
		"memory=500m":           `memory: "500m" is in thousandths of a byte; did you mean "500Mi"?`,
		"memroy=1Gi":            `memroy: unknown resource; did you mean "memory"?`,
		"cpu=1":                 "cpu: unknown resource; expected one of memory, ephemeral-storage",
		"memory=1Gi,memory=2Gi": "memory: duplicate key",
		"1Gi":                   `"1Gi" is not NAME=VALUE`,
	} {
		if _, err := ParseResources(list); err == nil || err.Error() != want {
			t.Errorf("%s: got %v, want %s", list, err, want)
		}
	}
}

// Whatever is accepted lies within range, and reads back the same once printed.
func FuzzThresholdValues(f *testing.F) {
	for _, seed := range []string{
		"memory.available<500Mi,nodefs.available<10%:20Gi", "memory.stall>40%", "pid.available<1e3",
		"nodefs.inodesFree<99.999999%", "a<1e-999999999", "a<7.9Ei", "a<.5%:+1k", "<,>=",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, flag string) {
		n := &document.Node{Kind: document.Map}
		if addPairs(n, flag, thresholdPairs) != nil {
			return
		}
		for _, child := range n.Children {
			signal := eviction.Signal(child.Key)
			value, err := eviction.ParseValue(signal, child.Text)
			if err != nil || !isOn(value) {
				continue
			}
			if value.Quantity < 0 || !(value.Fraction >= 0 && value.Fraction <= 1) {
				t.Fatalf("%q gives %+v", child.Text, value)
			}
			if again, err := eviction.ParseValue(signal, FormatValue(value)); err != nil || again != value {
				t.Fatalf("%q gives %+v, but %q gives %+v, %v", child.Text, value, FormatValue(value), again, err)
			}
		}
	})
}
