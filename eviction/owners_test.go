package eviction

import (
	"fmt"
	"testing"
	"time"
)

// replacing runs the world with an owner that makes a new pod as soon as the last has gone.
func replacing(w *world, like tenant, period time.Duration) {
	for end := w.now.Add(period); w.now < end; w.run(time.Second) {
		if len(w.tenants) == 0 || w.tenants[len(w.tenants)-1].gone {
			next := like
			next.name, next.owner, next.tracked = fmt.Sprint("pod", len(w.tenants)), "ReplicaSet/test/loop", w.now
			w.tenants = append(w.tenants, &next)
		}
	}
}

func TestEvictionsBackOffPerOwner(t *testing.T) {
	for name, like := range map[string]tenant{"pressure": {used: 2 * gi}, "limit": {used: 2 * mi, limit: mi}} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, NodeFsAvailable, gi, 2900*mi, &tenant{name: "bystander", used: gi, priority: 1})
			w.tenants = append(w.tenants, &tenant{name: "before", gone: true})
			replacing(w, like, 3*time.Minute)
			// At once, and after 10, 20, 40 and 80 s.
			w.want(Evict, "pod2", "pod3", "pod4", "pod5", "pod6")
		})
	}
}

func TestBackOffNeverLetsTheNodeRunOut(t *testing.T) {
	w := newWorld(t, MemoryAvailable, gi, 2*gi)
	if replacing(w, tenant{growth: 500 * mi}, time.Minute); w.exhausted || len(w.of(Evict)) < 10 {
		t.Errorf("exhausted is %v after %d evictions", w.exhausted, len(w.of(Evict)))
	}
}

func TestSiblingsAreNoReplacements(t *testing.T) {
	w := newWorld(t, MemoryAvailable, 4*gi, gi+500*mi, many(5, tenant{name: "p", used: gi, owner: "ReplicaSet/test/web"})...)
	w.run(3*time.Second).want(Evict, "p000", "p001", "p002")
}

func TestBackOffEndsBeforeASlowLeakExhaustsTheNode(t *testing.T) {
	w := newWorld(t, MemoryAvailable, 100*mi, 190*mi)
	if replacing(w, tenant{used: 100 * mi, growth: 900 * ki}, 15*time.Minute); w.exhausted {
		t.Errorf("exhausted after %d evictions", len(w.of(Evict)))
	}
}
