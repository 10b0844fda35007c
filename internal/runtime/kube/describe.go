package kube

import (
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/evictd/evictd/internal/manifest"
	"github.com/evictd/evictd/pod"
	"github.com/evictd/evictd/stats"
)

const protectedAnnotation = "evictd/protected"

// kubeletIDs is what can stand in a path. The ID of a mirror pod comes from an annotation.
var kubeletIDs = regexp.MustCompile(`^[0-9a-zA-Z-]{1,64}$`)

// description is all that is kept of a Pod object.
type description struct {
	pod pod.Pod
	// id is the UID by which the kubelet knows the pod. A static pod's is not its mirror's.
	id      string
	started time.Time
	phase   corev1.PodPhase
	// wantsProtection is the pod's own wish, which its namespace may not allow.
	wantsProtection bool
	// tolerates goes with the pressures, and holds where the pod names the agent's taint or the kubelet's.
	tolerates [len(pressures)]bool
	// volumes have paths beneath the pod's directory.
	volumes    []stats.Directory
	containers []container
	fate       fate
}

type container struct {
	name string
	// id is that of the latest run, or empty.
	id       string
	requests pod.Resources
	// finished marks an init container that has done its work.
	finished bool
}

func describe(p *corev1.Pod) description {
	d := description{pod: manifest.FromPod(p), id: string(p.UID), started: p.CreationTimestamp.UTC(), phase: p.Status.Phase}
	d.pod.Runtime, d.pod.Budgeted = Name, true
	// Anybody can write the other annotation of a static pod, but a kubelet never runs a pod with this one.
	var hash string
	if hash, d.pod.Static = p.Annotations[corev1.MirrorPodAnnotationKey]; d.pod.Static {
		d.id, d.pod.Terminating = hash, false // Deleting a mirror stops nothing.
	}
	if p.Status.StartTime != nil {
		d.started = p.Status.StartTime.UTC()
	}
	if owner := metav1.GetControllerOfNoCopy(p); owner != nil && !d.pod.Static {
		d.pod.Owner = owner.Kind + "/" + p.Namespace + "/" + owner.Name
	}
	// A value that cannot be read may have been meant to save the pod.
	if value, annotated := p.Annotations[protectedAnnotation]; annotated {
		wanted, err := strconv.ParseBool(value)
		d.wantsProtection = wanted || err != nil
	}
	for i, kind := range pressures {
		d.tolerates[i] = slices.ContainsFunc(p.Spec.Tolerations, kind.isNamedBy)
	}
	d.fate = fateOf(p)
	d.addVolumes(p)
	d.addContainers(p)
	return d
}

// isNamedBy is false for a toleration of everything, which does not say that the pod is meant for a starved node.
func (p pressure) isNamedBy(t corev1.Toleration) bool {
	return (t.Key == p.kubeletTaint || namesTaint(t.Key, p.taint)) && (t.Operator == corev1.TolerationOpExists || t.Value == "")
}

// addVolumes takes those that the kubelet counts as ephemeral storage.
func (d *description) addVolumes(p *corev1.Pod) {
	d.volumes = []stats.Directory{{Path: "etc-hosts", Kind: stats.KindVolume}}
	for _, volume := range p.Spec.Volumes {
		directory := stats.Directory{Kind: stats.KindVolume, Name: volume.Name}
		switch {
		case volume.EmptyDir != nil:
			directory.Path, directory.Apart = "empty-dir", volume.EmptyDir.Medium != corev1.StorageMediumDefault
			if limit := volume.EmptyDir.SizeLimit; limit != nil && limit.Sign() > 0 {
				d.pod.PartLimits = append(d.pod.PartLimits, pod.PartLimit{Name: volume.Name, Volume: true, Bytes: manifest.Bytes(limit)})
			}
		case volume.ConfigMap != nil:
			directory.Path = "configmap"
		default:
			continue
		}
		directory.Path = path.Join("volumes", "kubernetes.io~"+directory.Path, volume.Name)
		d.volumes = append(d.volumes, directory)
	}
}

func (d *description) addContainers(p *corev1.Pod) {
	statuses := slices.Concat(p.Status.ContainerStatuses, p.Status.InitContainerStatuses)
	for n, spec := range slices.Concat(p.Spec.Containers, p.Spec.InitContainers) {
		c := container{name: spec.Name, requests: manifest.Resources(spec.Resources.Requests)}
		if i := slices.IndexFunc(statuses, func(s corev1.ContainerStatus) bool { return s.Name == spec.Name }); i >= 0 {
			_, c.id, _ = strings.Cut(statuses[i].ContainerID, "://")
			end := statuses[i].State.Terminated
			c.finished = n >= len(p.Spec.Containers) && end != nil && end.ExitCode == 0
		}
		d.containers = append(d.containers, c)
		// The kubelet holds no init container to a limit of its own.
		if limit := manifest.Resources(spec.Resources.Limits).EphemeralStorage; limit > 0 && n < len(p.Spec.Containers) {
			d.pod.PartLimits = append(d.pod.PartLimits, pod.PartLimit{Name: spec.Name, Bytes: limit})
		}
	}
}

// ended reports whether the kubelet is done with the pod's containers.
func (d *description) ended() bool {
	return terminal(d.phase) && !d.fate.premature
}

func (d *description) protected(namespaces []string) bool {
	return d.wantsProtection && slices.ContainsFunc(namespaces, func(pattern string) bool {
		matched, _ := path.Match(pattern, d.pod.Namespace) // The settings hold no bad pattern.
		return matched
	})
}
