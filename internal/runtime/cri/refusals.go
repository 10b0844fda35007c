package cri

import (
	"context"
	"slices"
	"time"
)

const (
	// maxRefusals is how many refused sandboxes are watched at once.
	maxRefusals = 512
	sweepPeriod = 250 * time.Millisecond
	// rollbackPatience is how long the runtime may take to give up on undoing a sandbox.
	rollbackPatience = 2 * time.Minute
	// shimPatience is how long a shim has to end by itself.
	shimPatience = 3 * time.Second
)

// refusals clears away what is left of refused sandboxes. The runtime asks the gate only
// once the pause process runs, and its rollback races with its own handling of the exit.
// What it then keeps holds the pod's name, so that no retry could succeed.
type refusals struct {
	client *Client
	added  chan refusal
}

type refusal struct {
	sandbox string
	at      time.Time
	// shim is nil if it is not known.
	shim *shim
}

func newRefusals(client *Client) *refusals {
	return &refusals{client: client, added: make(chan refusal, maxRefusals)}
}

// add never waits.
func (r *refusals) add(sandbox string, pausePID int) {
	refused := refusal{sandbox, time.Now(), shimOf(pausePID, sandbox)}
	select {
	case r.added <- refused:
	default:
		refused.shim.release()
	}
}

func (r *refusals) run(ctx context.Context) {
	var watched []refusal
	var due <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			for _, refused := range watched {
				refused.shim.release()
			}
			return
		case refused := <-r.added:
			if watched = append(watched, refused); len(watched) > maxRefusals {
				watched[0].shim.release()
				watched = watched[1:]
			}
		case <-due:
			watched, due = r.sweep(ctx, watched), nil
		}
		if due == nil && len(watched) > 0 {
			// The older the last refusal, the less likely a leak.
			due = time.After(min(sweepPeriod+time.Since(watched[len(watched)-1].at)/4, time.Second))
		}
	}
}

// sweep returns the refusals that still need watching.
func (r *refusals) sweep(ctx context.Context, watched []refusal) []refusal {
	ctx, cancel := context.WithTimeout(ctx, inventoryTimeout)
	defer cancel()
	sandboxes, err := r.client.sandboxes(ctx, func(Sandbox) bool { return false })
	if err != nil {
		return watched
	}
	return slices.DeleteFunc(watched, func(refused refusal) bool {
		i := slices.IndexFunc(sandboxes, func(s Sandbox) bool { return s.ID == refused.sandbox })
		// A refusal that came too late was ignored, and the sandbox is somebody's pod.
		started := i >= 0 && (sandboxes[i].Ready || len(sandboxes[i].Containers) > 0)
		switch age := time.Since(refused.at); {
		case started || age > rollbackPatience:
			refused.shim.release()
			return true
		case i >= 0:
			_ = r.client.removeSandbox(ctx, refused.sandbox) // The next sweep tries again.
		case age > shimPatience:
			refused.shim.killIfIdle()
		}
		return false
	})
}
