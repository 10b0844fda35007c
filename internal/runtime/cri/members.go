package cri

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	nriapi "github.com/containerd/nri/pkg/api"

	"github.com/evictd/evictd/admission"
	"github.com/evictd/evictd/internal/runtime/container"
	"github.com/evictd/evictd/pod"
)

type member struct {
	sandbox     string
	memoryLimit int64
}

func memoryLimitOf(resources *nriapi.LinuxResources) int64 {
	return min(max(resources.GetMemory().GetLimit().GetValue(), 0), maxMemoryLimit)
}

// besides returns the sum of the memory limits of the pod's other containers.
func (p plugin) besides(c *nriapi.Container) (sum int64) {
	for id, stored := range p.members.Range {
		if other := stored.(member); id != c.GetId() && other.sandbox == c.GetPodSandboxId() {
			sum += other.memoryLimit
		}
	}
	return sum
}

// declared returns what the rules and a sandbox's labels say of it, unless a kubelet owns it.
func (p plugin) declared(sandbox *nriapi.PodSandbox, memoryLimit int64) (described pod.Pod, ours bool) {
	labels := container.Merged(sandbox.GetAnnotations(), sandbox.GetLabels())
	found := container.Found{Name: sandbox.GetName(), Namespace: sandbox.GetNamespace(), Labels: labels, Limits: pod.Resources{Memory: memoryLimit}}
	treatment, _ := container.TreatmentOf(p.gate.settings(), found) // A label that cannot be read is reported once the pod runs.
	return treatment.Pod, !container.OwnedByKubelet(labels)
}

// admitMember judges one container by the limit ranges, and its whole pod by the quota.
func (p plugin) admitMember(ctx context.Context, sandbox *nriapi.PodSandbox, c *nriapi.Container, memoryLimit int64) error {
	whole, ours := p.declared(sandbox, 0)
	if !ours {
		return nil
	}
	own := admission.Container{Name: c.GetName(), Requests: whole.Requests, Limits: whole.Limits}
	if own.Limits.Memory = memoryLimit; memoryLimit > 0 {
		own.Requests.Memory = min(own.Requests.Memory, memoryLimit)
	}
	whole.Requests.Memory = cmp.Or(whole.Requests.Memory, p.besides(c)+memoryLimit)
	whole.HostPorts = p.gate.client.hostPorts(ctx, sandbox.GetId())
	verdict := p.gate.admitter.AdmitSandbox(ctx, sandbox.GetId(), admission.Candidate{Pod: whole, Containers: []admission.Container{own}, Fixed: true})
	if !verdict.Admit {
		return fmt.Errorf("evictd refused the container: %s", strings.TrimSpace(verdict.Message))
	}
	p.members.Store(c.GetId(), member{c.GetPodSandboxId(), memoryLimit})
	return nil
}

// CreateContainer gives a container that has no memory limit the default one.
func (p plugin) CreateContainer(ctx context.Context, sandbox *nriapi.PodSandbox, c *nriapi.Container) (*nriapi.ContainerAdjustment, []*nriapi.ContainerUpdate, error) {
	var adjustment *nriapi.ContainerAdjustment
	limit := memoryLimitOf(c.GetLinux().GetResources())
	if whole, ours := p.declared(sandbox, 0); ours && limit == 0 {
		if limit = p.gate.admitter.DefaultMemoryLimit(whole); limit > 0 {
			adjustment = &nriapi.ContainerAdjustment{}
			adjustment.SetLinuxMemoryLimit(limit)
		}
	}
	return adjustment, nil, p.admitMember(ctx, sandbox, c, limit)
}

// StartContainer asks again, as what was reserved at the creation may have lapsed.
func (p plugin) StartContainer(ctx context.Context, sandbox *nriapi.PodSandbox, c *nriapi.Container) error {
	return p.admitMember(ctx, sandbox, c, memoryLimitOf(c.GetLinux().GetResources()))
}

// UpdateContainer judges a resize. Without a memory limit, it leaves the old one.
func (p plugin) UpdateContainer(ctx context.Context, sandbox *nriapi.PodSandbox, c *nriapi.Container, resources *nriapi.LinuxResources) ([]*nriapi.ContainerUpdate, error) {
	if limit := memoryLimitOf(resources); limit > 0 {
		return nil, p.admitMember(ctx, sandbox, c, limit)
	}
	return nil, nil
}

// PostUpdateContainer has the next list read the new limit.
func (p plugin) PostUpdateContainer(_ context.Context, _ *nriapi.PodSandbox, c *nriapi.Container) error {
	p.gate.client.expire(c.GetId())
	p.gate.resized()
	return nil
}

// StopContainer is called however the container ended.
func (p plugin) StopContainer(_ context.Context, _ *nriapi.PodSandbox, c *nriapi.Container) ([]*nriapi.ContainerUpdate, error) {
	p.members.Delete(c.GetId())
	return nil, nil
}

// RemoveContainer is for one that never started.
func (p plugin) RemoveContainer(_ context.Context, _ *nriapi.PodSandbox, c *nriapi.Container) error {
	p.members.Delete(c.GetId())
	return nil
}

// StopPodSandbox gives back the quota of a pod that ends before any list has shown it.
func (p plugin) StopPodSandbox(_ context.Context, sandbox *nriapi.PodSandbox) error {
	p.gate.admitter.Release(sandbox.GetId())
	return nil
}
