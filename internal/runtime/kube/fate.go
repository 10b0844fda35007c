package kube

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// evictedAnnotation is the only one that the admission policy lets the agent write.
const evictedAnnotation = "evictd/evicted-at"

// bookingLife is how long a disruption budget counts out a pod that has not been deleted
// (DeletionTimeout in pkg/controller/disruption).
const bookingLife = 2 * time.Minute

// fate is what decides whether a victim's object can stay, and how far that has got.
type fate struct {
	version, message string
	// controller is the kind of the pod's owner.
	controller string
	// runsOnce means that the kubelet restarts none of the containers, and so fails the pod when they end.
	runsOnce bool
	preStop  bool
	// containerIDs leave out init containers and sidecars.
	containerIDs []string
	// evicted is the status's reason. With the agent's annotation the pod is marked.
	evicted, marked bool
	// exitedWell means that every container has ended with status 0.
	exitedWell bool
	// premature means that the phase is the agent's word, and that the kubelet has yet to end the pod.
	premature bool
}

func fateOf(p *corev1.Pod) fate {
	f := fate{version: p.ResourceVersion, message: p.Status.Message, evicted: p.Status.Reason == reasonEvicted}
	if owner := metav1.GetControllerOfNoCopy(p); owner != nil {
		f.controller = owner.Kind
	}
	f.runsOnce = p.Spec.RestartPolicy == corev1.RestartPolicyNever &&
		!slices.ContainsFunc(p.Spec.Containers, func(c corev1.Container) bool { return c.RestartPolicy != nil })
	f.preStop = slices.ContainsFunc(p.Spec.Containers, func(c corev1.Container) bool { return c.Lifecycle != nil && c.Lifecycle.PreStop != nil })
	f.exitedWell = len(p.Status.ContainerStatuses) > 0
	for _, status := range p.Status.ContainerStatuses {
		f.exitedWell = f.exitedWell && status.State.Terminated != nil && status.State.Terminated.ExitCode == 0
		if _, id, known := strings.Cut(status.ContainerID, "://"); known {
			f.containerIDs = append(f.containerIDs, id)
		}
	}
	// A tenant can write the annotation, but not the status.
	if _, annotated := p.Annotations[evictedAnnotation]; annotated {
		f.marked, f.premature = f.evicted || terminal(p.Status.Phase), terminal(p.Status.Phase) && !endedByKubelet(p.Status)
	}
	return f
}

func terminal(phase corev1.PodPhase) bool {
	return phase == corev1.PodFailed || phase == corev1.PodSucceeded
}

// endedByKubelet goes by what the agent never writes.
func endedByKubelet(status corev1.PodStatus) bool {
	running := func(s corev1.ContainerStatus) bool { return s.State.Running != nil }
	final := func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && (c.Reason == "PodFailed" || c.Reason == "PodCompleted")
	}
	return slices.ContainsFunc(status.Conditions, final) && !slices.ContainsFunc(slices.Concat(status.InitContainerStatuses, status.ContainerStatuses), running)
}

// explained reports whether an ended pod's status says all that the kubelet lets it. For a pod that is Failed though
// it exited with 0, the kubelet drops the reason (generateAPIPodStatus), and DisruptionTarget alone has the message.
func (f fate) explained() bool { return f.evicted || f.marked && f.exitedWell }

// leaving reports whether the pod has been told to end.
func (d *description) leaving() bool { return d.pod.Terminating || d.fate.marked }

// doomed reports whether the kubelet will never run the pod again, whatever becomes of the agent.
func (d *description) doomed() bool { return d.pod.Terminating || d.fate.marked && terminal(d.phase) }

// canStay reports whether the object of a victim with that grace can be kept without harm.
func (d *description) canStay(grace time.Duration) bool {
	switch controller := d.fate.controller; {
	// These two delete a failed pod at once, and would start its successor while it still runs.
	case d.pod.Terminating, controller == "StatefulSet", controller == "DaemonSet":
		return false
	case grace == 0, d.stopsWithoutKubelet(grace):
		return true
	default:
		// The pod would show as Failed throughout its grace, so its owner, the scheduler and the pod network would
		// take it for gone. That is the lesser loss only where no successor is to come.
		return controller == ""
	}
}

// stopsWithoutKubelet reports whether the container runtime alone can give the pod its grace, so that its phase
// stays true. Only the kubelet runs a hook, and the pod may stay Ready for no longer than its budget counts it out.
func (d *description) stopsWithoutKubelet(grace time.Duration) bool {
	return d.fate.runsOnce && !d.fate.preStop && d.phase == corev1.PodRunning && grace <= bookingLife
}
