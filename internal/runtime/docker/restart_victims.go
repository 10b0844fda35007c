package docker

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/containerd/errdefs"
	api "github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/events"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/pod"
)

// noRestart has the grounds of the evictions that no restart follows. A victim over its limit would still be over it.
var noRestart = []eviction.Signal{"", eviction.Manual, eviction.PodStorageLimit, eviction.ContainerStorageLimit, eviction.VolumeLimit}

// reloadSignals are SIGHUP, SIGUSR1 and SIGUSR2, as dockerd's events give them. Any other may be meant to stop.
var reloadSignals = []string{"1", "10", "12"}

const killSignal = "9"

// managerLabels mark a container whose own manager replaces or starts it.
var managerLabels = []string{"com.docker.swarm.task.id", "com.hashicorp.nomad.alloc_id", podmanUnit}

func isManaged(labels map[string]string) bool {
	return slices.ContainsFunc(managerLabels, func(label string) bool { return labels[label] != "" })
}

// observe notes an eviction by hand as it begins, since a threshold may take it over before the daemon is told.
func (r *restarter) observe(node runtime.Observation) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.node, r.observed = node, r.now()
	for _, action := range node.Actions {
		if action.Signal != eviction.Manual || node.DryRun {
			continue
		}
		if entry, _ := r.daemon.env.Pods.Get(action.Pod.UID); entry.Handle.Restart && entry.Instance == r.daemon.env.Instance {
			r.add(entry.Handle, restart{Pod: action.Pod, Phase: restartOver})
		}
	}
}

// noteStopping is shown a victim before the daemon is asked to stop it. Only the first time does it show what
// others have done to it.
func (r *restarter) noteStopping(victim runtime.Victim, answer inspected) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !victim.Restart || r.victims[victim.ID].Pod.UID == victim.Pod.UID {
		return
	}
	noted := restart{Pod: victim.Pod, Phase: restartStopping, Condition: victim.Signal.Condition(), Left: fingerprintOf(answer)}
	if policy := &noted.Left.Settings.RestartPolicy; policy.IsAlways() && victim.Pod.Namespace == dockerNamespace {
		noted.Always, policy.Name = true, api.RestartPolicyUnlessStopped // As the stop is about to leave it.
	}
	state := answer.State.Status
	stoppedByOthers := r.signalled[victim.ID].After(victim.Started) || state == stateStopping || state == api.StatePaused
	if stoppedByOthers || slices.Contains(noRestart, victim.Signal) {
		noted.Phase = restartOver
	}
	r.add(victim.Handle, noted)
}

// noteOwnStop comes before each stop that the agent asks of dockerd.
func (r *restarter) noteOwnStop(victim runtime.Victim, timeout time.Duration) {
	r.update(victim.ID, victim.Pod.UID, func(v *restart) {
		if kill := r.now().Add(timeout); v.ownKill.IsZero() || kill.Before(v.ownKill) {
			v.ownKill = kill
		}
		v.ownStops++
	})
}

// noteOwnUpdate comes before each update that a stop asks of dockerd. Two stops can overlap, so one may come when the
// victim already waits for its start.
func (r *restarter) noteOwnUpdate(victim runtime.Victim) (answered func()) {
	r.update(victim.ID, victim.Pod.UID, func(v *restart) { v.ownUpdates++ })
	return func() {
		r.update(victim.ID, victim.Pod.UID, func(v *restart) { v.ownUpdates, v.ownUpdated = v.ownUpdates-1, r.now() })
	}
}

// signalledByOthers takes in a kill event. It does not say who asked, but a stop sends one signal at once and
// SIGKILL only after its timeout, so any other is not the agent's. The first may be SIGKILL too.
func signalledByOthers(victim *restart, signal string, at time.Time) bool {
	switch {
	case signal == killSignal:
		return victim.ownStops == 0 && at.Before(victim.ownKill)
	case victim.ownStops > 0:
		victim.ownStops--
		return false
	default:
		return true
	}
}

// add needs r.mu held.
func (r *restarter) add(run runtime.Handle, victim restart) {
	victim.Since = r.now().UTC()
	earlier, known := r.victims[run.ID]
	if victim.Since.Sub(run.Started) < longestBackoff {
		victim.Attempts = earlier.Attempts
	}
	maps.DeleteFunc(r.victims, func(_ string, v restart) bool {
		return v.Phase != restartWaiting && victim.Since.Sub(v.Since) > restartsKept || v.Phase == restartOver && len(r.victims) >= maxRestarts
	})
	if known || len(r.victims) < maxRestarts {
		r.victims[run.ID], r.unsaved = victim, true
		r.wake.Send()
	}
}

// noteStopped makes a victim wait for its start, once its eviction has made the last change to it.
func (r *restarter) noteStopped(ctx context.Context, victim runtime.Victim) error {
	r.mu.Lock()
	noted := r.victims[victim.ID]
	r.mu.Unlock()
	if noted.Pod.UID != victim.Pod.UID || noted.Phase != restartStopping {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, inspectTimeout)
	defer cancel()
	answer, err := r.daemon.ask(ctx, victim.ID)
	switch {
	case errdefs.IsNotFound(err):
		r.abandon(victim.ID, victim.Pod, "it has been removed")
	case err != nil:
		return err
	// A start by hand sets the count to zero, and one by the restart policy raises it.
	case isLive(answer.State.Status), !timeOf(answer.State.StartedAt).Equal(victim.Started) && answer.RestartCount == 0:
		r.abandon(victim.ID, victim.Pod, "somebody has started it")
	case noted.Left.changedIn(answer):
		r.abandon(victim.ID, victim.Pod, "somebody has changed it")
	default:
		r.update(victim.ID, victim.Pod.UID, func(v *restart) {
			if v.Phase != restartStopping { // An event has come meanwhile.
				return
			}
			v.Phase, v.Left, v.Since = restartWaiting, fingerprintOf(answer), r.now().UTC()
			v.Due, r.unverified = v.Since.Add(v.backoff()), true
		})
	}
	return nil
}

// handleEvent notes what an inspection cannot show: a stop that dockerd has begun, and an update that changed nothing.
func (r *restarter) handleEvent(event events.Message) {
	id, at := event.Actor.ID, time.Unix(0, event.TimeNano)
	r.mu.Lock()
	victim, stopped := r.victims[id], false
	switch signal := event.Actor.Attributes["signal"]; event.Action {
	case events.ActionKill:
		if slices.Contains(reloadSignals, signal) {
			break
		}
		if r.signalled[id] = at; victim.Pod.Namespace == dockerNamespace && victim.Phase != restartOver {
			stopped = signalledByOthers(&victim, signal, at)
			r.victims[id] = victim
		}
	case events.ActionStop: // Podman reports no signal of a stop, which may come while a hook holds the eviction up.
		r.signalled[id] = at
	case events.ActionDestroy, events.ActionRemove: // The last is Podman's.
		delete(r.signalled, id)
	default:
	}
	r.mu.Unlock()
	switch {
	case stopped:
		r.abandon(id, victim.Pod, "somebody has stopped it")
	case victim.Phase != restartWaiting:
	case event.Action == events.ActionUpdate && at.After(victim.Since) && victim.ownUpdates == 0 && at.After(victim.ownUpdated):
		r.abandon(id, victim.Pod, "somebody has changed it")
	default:
		r.resync()
	}
}

// resync has the waiting victims checked against their containers and the rules.
func (r *restarter) resync() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.unverified = true
	r.wake.Send()
}

func (r *restarter) abandon(id string, victim pod.Ref, why string) {
	r.daemon.env.Log.Info("a victim will not be started again", "pod", victim.String(), "reason", why)
	r.update(id, victim.UID, func(v *restart) { v.Phase = restartOver })
}
