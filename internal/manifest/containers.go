package manifest

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictd/evictd/admission"
	"github.com/evictd/evictd/internal/sys/document"
	"github.com/evictd/evictd/pod"
)

// candidateOf adds what limit ranges and quotas go by.
func candidateOf(p *corev1.Pod) admission.Candidate {
	candidate := admission.Candidate{Pod: FromPod(p)}
	if p.Name == "" {
		// Each use of a generateName is another pod, and must not pass for the one before.
		candidate.Name = fmt.Sprintf("%.200s-%s", candidate.Name, strings.ToLower(rand.Text()[:10]))
	}
	for i, c := range slices.Concat(p.Spec.InitContainers, p.Spec.Containers) {
		sidecar := c.RestartPolicy != nil && *c.RestartPolicy == corev1.ContainerRestartPolicyAlways
		candidate.Containers = append(candidate.Containers, admission.Container{
			Name: c.Name, Requests: Resources(c.Resources.Requests), Limits: Resources(c.Resources.Limits), Init: i < len(p.Spec.InitContainers) && !sidecar,
		})
		for _, port := range c.Ports {
			// On the host's network, a container's port is the host's.
			if port.HostPort == 0 && p.Spec.HostNetwork {
				port.HostPort = port.ContainerPort
			}
			port.Protocol = cmp.Or(port.Protocol, corev1.ProtocolTCP)
			if port.HostPort != 0 {
				candidate.HostPorts = append(candidate.HostPorts, pod.HostPort{Port: uint16(port.HostPort), Protocol: string(port.Protocol)})
			}
		}
	}
	return candidate
}

func validateContainers(spec *document.Node, p *corev1.Pod) error {
	nodes := slices.Concat(spec.Get("initContainers").Children, spec.Get("containers").Children)
	for i, c := range slices.Concat(p.Spec.InitContainers, p.Spec.Containers) {
		for j, port := range c.Ports {
			switch n := nodes[i].Get("ports").Children[j]; {
			case port.ContainerPort < 1 || port.ContainerPort > math.MaxUint16:
				return n.Get("containerPort").Errorf("give a port from 1 to 65535")
			case port.HostPort < 0 || port.HostPort > math.MaxUint16:
				return n.Get("hostPort").Errorf("%d is not a port from 1 to 65535", port.HostPort)
			case p.Spec.HostNetwork && port.HostPort != 0 && port.HostPort != port.ContainerPort:
				return n.Get("hostPort").Errorf("with hostNetwork it must be the containerPort, %d", port.ContainerPort)
			}
		}
		for _, name := range []corev1.ResourceName{corev1.ResourceMemory, corev1.ResourceEphemeralStorage} {
			if request, limit := c.Resources.Requests[name], c.Resources.Limits[name]; !limit.IsZero() && request.Cmp(limit) > 0 {
				return nodes[i].Get("resources").Get("requests").Get(string(name)).Errorf("%s is above the limit, %s", &request, &limit)
			}
		}
	}
	return nil
}
