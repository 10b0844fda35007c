package recording

import (
	"bytes"
	"testing"

	"github.com/evictd/evictd/test/compat"
)

// That no step is missing is for test/compat to check, against the release's own count.
func TestReleasesRecordingsOpenWhole(t *testing.T) {
	compat.EachRelease(t, func(t *testing.T, release compat.Release) {
		for _, file := range release.Glob("*/node/var/lib/evictd/recordings/*") {
			r, err := newReader(bytes.NewReader(release.Read(file)))
			check(t, err)
			compat.WantWhole(t, r.lines.Bytes(), r.header)
			steps := 0
			for f, _, ok := r.next(); ok; f, _, ok = r.next() {
				// The JSON of the core's state is private.
				compat.WantWhole(t, r.lines.Bytes(), f, ".state")
				if steps++; t.Failed() {
					return // Every later step would say the same.
				}
			}
			if steps == 0 {
				t.Errorf("%s has no step: %v", file, r.broken)
			}
		}
	})
}
