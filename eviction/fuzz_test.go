package eviction

import "testing"

// A threshold that parses is valid, and resolves to an amount that the node could have.
func FuzzParseThreshold(f *testing.F) {
	for _, seed := range []string{"memory.available<500Mi", "nodefs.inodesFree<5%", "data.available < 10%:20Gi", "memory.stall>40%", "pid.available<1k", "memory.available<100%"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		threshold, err := ParseThreshold(text)
		if err != nil {
			return
		}
		var filesystems []string
		if name := threshold.Signal.Filesystem(); name != "" {
			filesystems = []string{name}
		}
		if err := (Policy{Thresholds: []Threshold{threshold}}).Validate(filesystems...); err != nil {
			t.Fatalf("%q parses as %+v, which is invalid: %v", text, threshold, err)
		}
		const capacity = 1 << 40
		if got := threshold.Value.Of(capacity); got < 0 || threshold.Value.Fraction > 0 && got > capacity {
			t.Fatalf("%q is %d of %d", text, got, capacity)
		}
	})
}
