package container

import (
	"testing"

	"github.com/evictd/evictd/internal/runtime"
)

// A label that cannot be read protects its pod, and one that can gives no negative amount.
func FuzzLabels(f *testing.F) {
	for _, key := range knownLabels {
		for _, value := range []string{"", "-5", "64Mi", "30s", "true"} {
			f.Add(key, value, "job-*")
		}
	}
	f.Fuzz(func(t *testing.T, key, value, pattern string) {
		found := Found{Name: "job-1", Labels: map[string]string{key: value}}
		p, err := Describe(found)
		if err != nil && p.Evictable() {
			t.Fatalf("the pod is evictable in spite of: %v", err)
		}
		if err == nil && min(p.Requests.Memory, p.Requests.EphemeralStorage, p.Limits.EphemeralStorage, int64(p.GracePeriod)) < 0 {
			t.Fatalf("negative amount in %+v", p)
		}
		if !p.Evictable() && Disposable(&runtime.Settings{Disposable: []string{pattern}}, found) {
			t.Fatalf("%q makes a protected pod disposable", pattern)
		}
	})
}
