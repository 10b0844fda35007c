package docker

import (
	"context"
	"fmt"
	"time"

	"github.com/containerd/errdefs"
	api "github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"

	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/runtime/container"
	"github.com/evictd/evictd/internal/sys/wait"
)

const (
	pollInterval = 50 * time.Millisecond
	// restartWindow is how long after a container's end Podman may yet restart it.
	restartWindow = 2 * time.Second
	// cleanupTimeout is how long a starved node may hold up the process that cleans up after Podman's container, and
	// restarts it. That never comes if conmon was killed.
	cleanupTimeout = 30 * time.Second
	// autoRemoveTimeout is how long a daemon has to begin removing a container run with --rm.
	autoRemoveTimeout = 30 * time.Second
)

// Stop relies on both daemons noting that the container is to stay down before they signal it,
// and on their OCI runtime thawing what it kills.
func (d *daemon) Stop(ctx context.Context, victim runtime.Victim) (err error) {
	podman := victim.Pod.Namespace == podmanNamespace
	acknowledged := victim.Acknowledged && !podman
	defer func() {
		if err != nil && acknowledged {
			err = runtime.AcknowledgedError{Err: err}
		}
	}()
	// Rounded up, since the agent kills when the grace is over.
	seconds := int((victim.Grace + time.Second - 1) / time.Second)
	for {
		details, err := d.ask(ctx, victim.ID)
		// A second question would hold up the kill, so it is put only where the answer matters.
		if err == nil && podman && (victim.Restart || !isLive(details.State.Status)) {
			err = d.takePodmanState(ctx, &details)
		}
		if err != nil {
			return d.unlessGone(ctx, victim.ID, err)
		}
		d.restarter.noteStopping(victim, details)
		state, policy := details.State, details.HostConfig.RestartPolicy
		again := !timeOf(state.StartedAt).Equal(victim.Started)
		switch {
		// Podman counts every restart by policy. dockerd does not count those at its own start.
		case again && (policy.IsNone() || (acknowledged || podman) && details.RestartCount == 0):
			return nil // Somebody has started it anew.
		case isLive(state.Status):
			if again {
				seconds = 0
			}
			noted, err := d.halt(ctx, victim, state.Status, seconds)
			if err != nil {
				return d.unlessGone(ctx, victim.ID, fmt.Errorf("stop the container: %w", err))
			}
			acknowledged = noted
		case podman && !acknowledged && !policy.IsNone() && mayYetRestart(*state):
			// Podman takes no note of a stop that comes between an end and the restart.
		case !podman && policy.IsAlways():
			// The two differ only in that dockerd, when it starts, starts an "always" even though it was stopped.
			answered := d.restarter.noteOwnUpdate(victim)
			err := d.setRestartPolicy(ctx, victim.ID, api.RestartPolicyUnlessStopped)
			answered()
			return err
		default:
			return nil
		}
		if err := wait.Sleep(ctx, pollInterval); err != nil {
			return fmt.Errorf("stop the container: %w", err)
		}
	}
}

// mayYetRestart is for a container of Podman's that has ended, and has a restart policy.
func mayYetRestart(state containerState) bool {
	since := time.Since(timeOf(state.FinishedAt))
	return since < restartWindow || state.Status == stateStopped && since < cleanupTimeout
}

// halt reports whether the daemon has noted the stop.
func (d *daemon) halt(ctx context.Context, victim runtime.Victim, state api.ContainerState, seconds int) (noted bool, err error) {
	if victim.Pod.Namespace == podmanNamespace {
		return d.stopPodman(ctx, victim.ID, state == api.StatePaused, seconds)
	}
	d.restarter.noteOwnStop(victim, time.Duration(seconds)*time.Second)
	_, err = d.api.ContainerStop(ctx, victim.ID, client.ContainerStopOptions{Timeout: &seconds})
	return err == nil, err
}

func (d *daemon) setRestartPolicy(ctx context.Context, id string, policy api.RestartPolicyMode) error {
	_, err := d.api.ContainerUpdate(ctx, id, client.ContainerUpdateOptions{RestartPolicy: &api.RestartPolicy{Name: policy}})
	if err != nil {
		return d.unlessGone(ctx, id, fmt.Errorf("change the restart policy of the container: %w", err))
	}
	return nil
}

func (d *daemon) Remove(ctx context.Context, victim runtime.Victim) error {
	h, err := d.describeHost(ctx)
	for err == nil {
		switch details, found, err := d.inspectFully(ctx, h, victim.ID); {
		case err != nil:
			return d.unlessGone(ctx, victim.ID, err)
		case hasProcesses(details.State.Status) && !timeOf(details.State.StartedAt).Equal(victim.Started):
			return nil // Somebody has started it anew.
		case !container.Disposable(d.env.Settings(), found):
			return nil // It has been renamed, or the settings have changed.
		case details.State.Status == api.StateRemoving:
		// The daemon is left to remove it, and with it the anonymous volumes.
		case victim.AutoRemove && time.Since(timeOf(details.State.FinishedAt)) < autoRemoveTimeout:
		default:
			return d.remove(ctx, victim.ID)
		}
		err = wait.Sleep(ctx, pollInterval)
	}
	return fmt.Errorf("wait for the removal of the container: %w", err)
}

// remove fails if the container runs.
func (d *daemon) remove(ctx context.Context, id string) error {
	if _, err := d.api.ContainerRemove(ctx, id, client.ContainerRemoveOptions{}); err != nil {
		return d.unlessGone(ctx, id, fmt.Errorf("remove the container: %w", err))
	}
	return nil
}

// unlessGone drops the error if the container is no more. While one is being removed, the
// daemons answer with errors of other kinds.
func (d *daemon) unlessGone(ctx context.Context, id string, err error) error {
	if errdefs.IsNotFound(err) {
		return nil
	}
	if !isUnreachable(err) && wait.Sleep(ctx, pollInterval) == nil {
		if _, again := d.inspect(ctx, id); errdefs.IsNotFound(again) {
			return nil
		}
	}
	return err
}
