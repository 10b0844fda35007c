package cri

import (
	"context"
	"slices"
	"time"
)

const (
	// maxRejections is how many rejected sandboxes are watched at once.
	maxRejections = 512
	sweepInterval = 250 * time.Millisecond
	// rollbackTimeout is how long the runtime may take to give up on undoing a sandbox.
	rollbackTimeout = 2 * time.Minute
	// shimExitTimeout is how long a shim has to end by itself.
	shimExitTimeout = 3 * time.Second
)

type rejection struct {
	sandbox string
	at      time.Time
	// shim is nil if it is not known.
	shim *shim
}

// noteRejected never waits.
func (g *gate) noteRejected(sandbox string, pausePID int) {
	rejected := rejection{sandbox, time.Now(), shimOf(pausePID, sandbox)}
	select {
	case g.rejected <- rejected:
	default:
		rejected.shim.release()
	}
}

// clearRejected removes what is left of rejected sandboxes. containerd asks NRI only once the pause process runs
// (internal/cri/server/sandbox_run.go), and its rollback races with its own handling of the exit. A sandbox that
// it then keeps holds the pod's name, so no retry could succeed.
func (g *gate) clearRejected(ctx context.Context) {
	var watched []rejection
	var due <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			for _, rejected := range watched {
				rejected.shim.release()
			}
			return
		case rejected := <-g.rejected:
			if watched = append(watched, rejected); len(watched) > maxRejections {
				watched[0].shim.release()
				watched = watched[1:]
			}
		case <-due:
			watched, due = g.sweep(ctx, watched), nil
		}
		if due == nil && len(watched) > 0 {
			// The older the last rejection, the less likely a leak.
			due = time.After(min(sweepInterval+time.Since(watched[len(watched)-1].at)/4, time.Second))
		}
	}
}

// sweep returns the rejections that still need watching.
func (g *gate) sweep(ctx context.Context, watched []rejection) []rejection {
	ctx, cancel := context.WithTimeout(ctx, inventoryTimeout)
	defer cancel()
	sandboxes, err := g.client.sandboxes(ctx, func(Sandbox) bool { return false })
	if err != nil {
		return watched
	}
	return slices.DeleteFunc(watched, func(rejected rejection) bool {
		i := slices.IndexFunc(sandboxes, func(s Sandbox) bool { return s.ID == rejected.sandbox })
		// The runtime ignores a rejection that comes too late, and starts the pod.
		started := i >= 0 && (sandboxes[i].Ready || len(sandboxes[i].Containers) > 0)
		switch age := time.Since(rejected.at); {
		case started || age > rollbackTimeout:
			rejected.shim.release()
			return true
		case i >= 0:
			_ = g.client.removeSandbox(ctx, rejected.sandbox) // The next sweep tries again.
		case age > shimExitTimeout:
			rejected.shim.killIfIdle()
		}
		return false
	})
}
