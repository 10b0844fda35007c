package agent

import (
	"github.com/evictd/evictd/internal/gc"
)

// collectOptions says how a runtime's store is collected.
type collectOptions struct {
	// PressureOnly leaves periodic collection to another, such as the kubelet.
	PressureOnly bool
	// Check fails while the daemon is down or hung, and must not wait.
	Check func() error
}

// collectFrom adds a runtime's store, under the name that follow gave the runtime. It is
// called while the runtimes are connected.
func (a *agent) collectFrom(name string, store gc.Store, options collectOptions) {
	a.stores = append(a.stores, namedStore{name, store, options})
}

type namedStore struct {
	name  string
	store gc.Store
	collectOptions
}

// imageUsed notes that a container has just had the images, given by ID or name. It never
// waits, and may be called from any goroutine.
func (a *agent) imageUsed(images ...string) {}
