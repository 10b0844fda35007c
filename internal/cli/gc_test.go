package cli

import (
	"testing"

	"github.com/evictd/evictd/internal/gc"
	"github.com/evictd/evictd/internal/sys/draw"
)

func TestGCEndsWithWhatItLeft(t *testing.T) {
	page := &draw.Page{Width: 100}
	report := collectionReport{Left: []gc.Remainder{
		{Runtime: "docker", Kind: gc.KindImage, Why: "on the keep list", Remedy: "a change", Count: 5, Names: []string{"a", "b", "c"}, Size: new(int64(3 << 20))},
		{Runtime: "docker", Kind: gc.KindRuntime, Why: "too slow", Remedy: "evictd du"},
		{Runtime: "cri", Kind: gc.KindSandbox, Why: "evicted", Remedy: "a removal", Count: 2, Names: []string{"x", "y"}},
	}}
	const want = `Nothing to remove.

Left in docker:
  5 images on the keep list, up to 3Mi: a, b, c and 2 more
    needs a change
  perhaps more, which "evictd du" shows: too slow

Left in cri:
  2 sandboxes evicted: x, y
    needs a removal
`
	if report.drawTotals(page); page.String() != want {
		t.Errorf("it printed:\n%s", page)
	}
}
