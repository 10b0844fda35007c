package docker

import (
	"context"
	"fmt"
	"time"

	"github.com/containerd/errdefs"
	api "github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"

	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/sys/wait"
)

const (
	pollPeriod = 50 * time.Millisecond
	// restartWindow is how long after a container's end Podman may yet restart it.
	restartWindow = 2 * time.Second
)

// Stop implements [container.Daemon]. Both daemons note that the container is to stay down
// before they signal it, and their OCI runtime thaws what it kills.
func (d *Daemon) Stop(ctx context.Context, victim runtime.Victim) error {
	acknowledged, err := d.stop(ctx, victim)
	if err != nil && acknowledged {
		return runtime.AcknowledgedError{Err: err}
	}
	return err
}

// stop also returns whether the daemon has noted the stop.
func (d *Daemon) stop(ctx context.Context, victim runtime.Victim) (bool, error) {
	podman := victim.Pod.Namespace == podmanNamespace
	acknowledged := victim.Acknowledged && !podman
	// Rounded up, since the agent kills when the grace is over.
	seconds := int((victim.Grace + time.Second - 1) / time.Second)
	for {
		details, err := d.inspect(ctx, victim.ID)
		if err != nil {
			return acknowledged, d.unlessGone(ctx, victim.ID, err)
		}
		state, policy := details.State, details.HostConfig.RestartPolicy
		again := !timeOf(state.StartedAt).Equal(victim.Started)
		switch {
		// Podman counts every restart by policy. dockerd does not count those at its own start.
		case again && (policy.IsNone() || (acknowledged || podman) && details.RestartCount == 0):
			return acknowledged, nil // Somebody has started it anew.
		case hasProcesses(state.Status) || state.Restarting:
			if again {
				seconds = 0
			}
			noted, err := d.halt(ctx, victim, state.Status, seconds)
			if err != nil {
				return acknowledged, d.unlessGone(ctx, victim.ID, err)
			}
			acknowledged = noted
		case podman && !acknowledged && !policy.IsNone() && time.Since(timeOf(state.FinishedAt)) < restartWindow:
			// Podman takes no note of a stop that comes between an end and the restart.
		case !podman && policy.IsAlways():
			return acknowledged, d.unlessGone(ctx, victim.ID, d.relaxRestartPolicy(ctx, victim.ID))
		default:
			return acknowledged, nil
		}
		if err := wait.Sleep(ctx, pollPeriod); err != nil {
			return acknowledged, fmt.Errorf("stop container %.12s: %w", victim.ID, err)
		}
	}
}

func (d *Daemon) halt(ctx context.Context, victim runtime.Victim, state api.ContainerState, seconds int) (noted bool, err error) {
	if victim.Pod.Namespace == podmanNamespace {
		noted, err = d.stopPodman(ctx, victim.ID, state == api.StatePaused, seconds)
	} else {
		_, err = d.api.ContainerStop(ctx, victim.ID, client.ContainerStopOptions{Timeout: &seconds})
		noted = true
	}
	if err != nil {
		return false, fmt.Errorf("stop container %.12s: %w", victim.ID, err)
	}
	return noted, nil
}

// relaxRestartPolicy turns "always" into "unless-stopped". They differ only in that dockerd, when it
// starts, starts the former even though it was stopped.
func (d *Daemon) relaxRestartPolicy(ctx context.Context, id string) error {
	_, err := d.api.ContainerUpdate(ctx, id, client.ContainerUpdateOptions{RestartPolicy: &api.RestartPolicy{Name: api.RestartPolicyUnlessStopped}})
	if err != nil {
		return fmt.Errorf("change the restart policy of container %.12s: %w", id, err)
	}
	return nil
}

// Remove implements [container.Daemon].
func (d *Daemon) Remove(ctx context.Context, victim runtime.Victim) error {
	for {
		details, err := d.inspect(ctx, victim.ID)
		switch {
		case err != nil:
			return d.unlessGone(ctx, victim.ID, err)
		case hasProcesses(details.State.Status) && !timeOf(details.State.StartedAt).Equal(victim.Started):
			return nil // Somebody has started it anew.
		case nameOf(details.Name) != victim.Pod.Name && !victim.AutoRemove:
			return nil // It may no longer be disposable. If it is, it will be collected.
		case details.State.Status == api.StateRemoving:
		// The daemon is left to remove it, and with it the anonymous volumes.
		case victim.AutoRemove && time.Since(timeOf(details.State.FinishedAt)) < autoRemovePatience:
		default:
			return d.remove(ctx, victim.ID)
		}
		if err := wait.Sleep(ctx, pollPeriod); err != nil {
			return fmt.Errorf("wait for the removal of container %.12s: %w", victim.ID, err)
		}
	}
}

// autoRemovePatience is how long a daemon has to begin removing a container run with --rm.
const autoRemovePatience = 30 * time.Second

// remove is refused by the daemon if the container runs.
func (d *Daemon) remove(ctx context.Context, id string) error {
	if _, err := d.api.ContainerRemove(ctx, id, client.ContainerRemoveOptions{}); err != nil {
		return d.unlessGone(ctx, id, fmt.Errorf("remove container %.12s: %w", id, err))
	}
	return nil
}

// unlessGone drops the error if the container is no more. While one is being removed, the
// daemons answer with errors of other kinds.
func (d *Daemon) unlessGone(ctx context.Context, id string, err error) error {
	if err == nil || errdefs.IsNotFound(err) {
		return nil
	}
	if !client.IsErrConnectionFailed(err) && wait.Sleep(ctx, pollPeriod) == nil {
		if _, again := d.inspect(ctx, id); errdefs.IsNotFound(again) {
			return nil
		}
	}
	return err
}
