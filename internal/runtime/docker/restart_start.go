package docker

import (
	"context"
	"fmt"
	"time"

	"github.com/containerd/errdefs"
	api "github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"

	"github.com/evictd/evictd/internal/runtime/container"
)

// startTimeout allows for a daemon that sets up networks and volumes on a busy node.
const startTimeout = time.Minute

// fingerprint differs once somebody has started, renamed or updated a container.
type fingerprint struct {
	Name     string    `json:"name"`
	Started  time.Time `json:"started"`
	Settings updatable `json:"settings"`
}

func fingerprintOf(answer inspected) fingerprint {
	return fingerprint{Name: nameOf(answer.Name), Started: timeOf(answer.State.StartedAt).UTC(), Settings: answer.HostConfig.updatable}
}

// changedIn reports a rename or an update.
func (f fingerprint) changedIn(answer inspected) bool {
	return nameOf(answer.Name) != f.Name || answer.HostConfig.updatable != f.Settings
}

// verifyAll keeps "evictd status" from promising a start that will not come. A dry run leaves the records alone.
func (r *restarter) verifyAll(ctx context.Context) {
	r.mu.Lock()
	due := r.unverified && r.node.Ready && !r.node.DryRun
	r.unverified = r.unverified && !due
	r.mu.Unlock()
	if due {
		for id, victim := range r.waiting() {
			_, _ = r.verify(ctx, id, victim) // It is verified again before its start.
		}
	}
}

// verify reports whether a victim is as its eviction left it, and a rule still wants it started. If not, it gives it up.
func (r *restarter) verify(ctx context.Context, id string, victim restart) (wanted bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, inspectTimeout)
	defer cancel()
	answer, treatment, err := r.lookUp(ctx, id)
	var why string
	switch {
	case errdefs.IsNotFound(err):
		why = "it has been removed"
	case err != nil:
		return false, err
	case isLive(answer.State.Status) || !fingerprintOf(answer).Started.Equal(victim.Left.Started):
		why = "somebody has started it"
	case victim.Left.changedIn(answer):
		why = "somebody has changed it"
	case !treatment.Restart:
		why = "no rule asks for it any more"
	default:
		r.update(id, victim.Pod.UID, func(v *restart) { v.Priority = treatment.Pod.Priority })
		return true, nil
	}
	r.abandon(id, victim.Pod, why)
	return false, nil
}

func (r *restarter) lookUp(ctx context.Context, id string) (answer inspected, treatment container.Treatment, err error) {
	h, err := r.daemon.describeHost(ctx)
	if err != nil {
		return answer, treatment, err
	}
	answer, found, err := r.daemon.askFully(ctx, h, id)
	treatment, _ = container.TreatmentOf(r.daemon.env.Settings(), found) // A bad label protects, so nothing is restarted.
	return answer, treatment, err
}

// start counts a start that the daemon refuses as an attempt, but not one that it could not be asked for.
func (r *restarter) start(ctx context.Context, id string, victim restart) {
	d := r.daemon
	if wanted, err := r.verify(ctx, id, victim); err != nil {
		r.postpone(id, victim, err)
		return
	} else if !wanted || r.obstacle(victim) != "" || r.waiting()[id].Pod != victim.Pod { // The daemon may have been slow.
		return
	}
	// Counted first, as the new run may be evicted before the daemon answers.
	r.update(id, victim.Pod.UID, func(v *restart) { v.Attempts++ })
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	_, err := d.api.ContainerStart(ctx, id, client.ContainerStartOptions{})
	if r.lastStart = r.now(); err != nil {
		d.env.Log.Warn("cannot start a victim again", "pod", victim.Pod.String(), "error", err)
		r.postpone(id, victim, err)
		return
	}
	r.update(id, victim.Pod.UID, func(v *restart) { v.Phase, v.Error = restartOver, "" })
	if victim.Always {
		if err := d.setRestartPolicy(ctx, id, api.RestartPolicyAlways); err != nil {
			d.env.Log.Warn("a victim's restart policy stays unless-stopped", "pod", victim.Pod.String(), "error", err)
		}
	}
	d.env.Log.Info("started a victim again", "pod", victim.Pod.String(), "attempt", victim.Attempts+1)
	d.env.Restarted(victim.Pod, fmt.Sprintf("Started again by a container rule, as %s is over (attempt %d).", victim.Condition, victim.Attempts+1))
}

func (r *restarter) postpone(id string, victim restart, cause error) {
	r.update(id, victim.Pod.UID, func(v *restart) {
		v.Due, v.Error = r.now().UTC().Add(v.backoff()), fmt.Sprintf("%.300s", cause)
	})
}
