package stats

import (
	"runtime"
	"testing"

	"github.com/evictd/evictd/cgroups"
)

func TestReadingTheNodeAllocatesNothing(t *testing.T) {
	hierarchy, err := cgroups.Detect(cgroups.DefaultMount)
	if err != nil {
		t.Fatal(err)
	}
	node, err := hierarchy.Open("/")
	if err != nil {
		t.Fatal(err)
	}
	defer node.Close()
	p := NewProvider(Config{Hierarchy: hierarchy, Node: node})
	defer p.Close()
	p.Configure(Accounting{}, []Watched{{Name: "nodefs", Path: t.TempDir()}})

	var summary Summary
	read := func() {
		asked := Now()
		p.Refresh()
		for p.Update(&summary); summary.Filesystems[0].Bytes.Time < asked; p.Update(&summary) {
			runtime.Gosched()
		}
	}
	if allocations := testing.AllocsPerRun(200, read); allocations != 0 || summary.Memory.Time == 0 {
		t.Errorf("%v allocations for each reading, which gave %+v", allocations, summary.Memory)
	}
}
