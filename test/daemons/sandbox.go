package daemons

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	cri "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

// Pod describes a CRI sandbox that no kubelet owns. It uses the node's network. Only Name is
// required.
type Pod struct {
	Name string
	// Namespace defaults to "default", and UID to "uid-NAME".
	Namespace, UID      string
	Attempt             uint32
	Labels, Annotations map[string]string
	// CgroupParent is a path such as "/pods/web". By default there is none, and each container
	// gets /k8s.io/ID.
	CgroupParent string
	// LogDirectory defaults to /var/log/pods/NAMESPACE_NAME_UID, which is in the node's memory
	// unless the node has a disk on /var/log.
	LogDirectory string
	// Ports are only recorded, as the pod has no network of its own.
	Ports []*cri.PortMapping
	// Containers are started in order.
	Containers []Container
}

// Container describes a container of a Pod. Every field has a usable zero value.
type Container struct {
	// Name defaults to "main". A name is used once in a sandbox for each Attempt.
	Name    string
	Attempt uint32
	// Image defaults to HogImage, whose flags are the Args.
	Image               string
	Args                []string
	Labels, Annotations map[string]string
	// MemoryLimit is in bytes.
	MemoryLimit int64
	// Mounts maps paths in the container to existing paths of the node.
	Mounts map[string]string
}

// Sandbox is a Pod that was started.
type Sandbox struct {
	ID string
	// Containers holds the ids, in the order of their start.
	Containers []string
	Config     *cri.PodSandboxConfig
}

// A PID namespace for each container, as in Kubernetes.
func namespaces() *cri.NamespaceOption {
	return &cri.NamespaceOption{Network: cri.NamespaceMode_NODE, Pid: cri.NamespaceMode_CONTAINER}
}

// RunPod starts a sandbox and its containers.
func (c *Containerd) RunPod(pod Pod) *Sandbox {
	c.t.Helper()
	sandbox, err := c.TryRunPod(pod)
	nodetest.Check(c.t, err)
	return sandbox
}

// TryRunPod is RunPod for a pod that may be refused. If only a container is, the sandbox comes
// with the error.
func (c *Containerd) TryRunPod(pod Pod) (*Sandbox, error) {
	namespace, uid := cmp.Or(pod.Namespace, "default"), cmp.Or(pod.UID, "uid-"+pod.Name)
	config := &cri.PodSandboxConfig{
		Metadata: &cri.PodSandboxMetadata{Name: pod.Name, Namespace: namespace, Uid: uid, Attempt: pod.Attempt},
		Labels:   pod.Labels, Annotations: pod.Annotations, PortMappings: pod.Ports,
		LogDirectory: cmp.Or(pod.LogDirectory, "/var/log/pods/"+namespace+"_"+pod.Name+"_"+uid),
		// Else the node's resolv.conf is copied, which may be a link into the host's /run.
		DnsConfig: &cri.DNSConfig{Servers: []string{"127.0.0.1"}},
		Linux: &cri.LinuxPodSandboxConfig{
			CgroupParent:    pod.CgroupParent,
			SecurityContext: &cri.LinuxSandboxSecurityContext{NamespaceOptions: namespaces()},
		},
	}
	reply, err := c.Runtime.RunPodSandbox(context.Background(), &cri.RunPodSandboxRequest{Config: config})
	if err != nil {
		return nil, err
	}
	sandbox := &Sandbox{ID: reply.GetPodSandboxId(), Config: config}
	for _, container := range pod.Containers {
		if _, err := c.TryRunContainer(sandbox, container); err != nil {
			return sandbox, err
		}
	}
	return sandbox, nil
}

// RunContainer starts one more container in a sandbox, and returns its id. It logs to
// NAME/ATTEMPT.log in the pod's LogDirectory.
func (c *Containerd) RunContainer(sandbox *Sandbox, container Container) string {
	c.t.Helper()
	id, err := c.TryRunContainer(sandbox, container)
	nodetest.Check(c.t, err)
	return id
}

// TryRunContainer is RunContainer for a container that may be refused.
func (c *Containerd) TryRunContainer(sandbox *Sandbox, container Container) (string, error) {
	name := cmp.Or(container.Name, "main")
	config := &cri.ContainerConfig{
		Metadata: &cri.ContainerMetadata{Name: name, Attempt: container.Attempt},
		Image:    &cri.ImageSpec{Image: cmp.Or(container.Image, HogImage)},
		Args:     container.Args, Labels: container.Labels, Annotations: container.Annotations,
		LogPath: path.Join(name, fmt.Sprintf("%d.log", container.Attempt)),
		Linux: &cri.LinuxContainerConfig{
			Resources:       &cri.LinuxContainerResources{MemoryLimitInBytes: container.MemoryLimit},
			SecurityContext: &cri.LinuxContainerSecurityContext{NamespaceOptions: namespaces()},
		},
	}
	for inside, outside := range container.Mounts {
		config.Mounts = append(config.Mounts, &cri.Mount{ContainerPath: inside, HostPath: outside})
	}
	ctx := context.Background()
	created, err := c.Runtime.CreateContainer(ctx, &cri.CreateContainerRequest{
		PodSandboxId: sandbox.ID, Config: config, SandboxConfig: sandbox.Config,
	})
	if err != nil {
		return "", err
	}
	id := created.GetContainerId()
	sandbox.Containers = append(sandbox.Containers, id)
	_, err = c.Runtime.StartContainer(ctx, &cri.StartContainerRequest{ContainerId: id})
	return id, err
}

// ListSandboxes returns every sandbox, ready or not.
func (c *Containerd) ListSandboxes() []*cri.PodSandbox {
	c.t.Helper()
	reply, err := c.Runtime.ListPodSandbox(context.Background(), &cri.ListPodSandboxRequest{})
	nodetest.Check(c.t, err)
	return reply.GetItems()
}

// ShimsWithoutSandbox returns the IDs of the sandboxes that have a shim, and do not run.
func (c *Containerd) ShimsWithoutSandbox() []string {
	c.t.Helper()
	const everyID = `cat /proc/[0-9]*/cmdline 2>/dev/null | tr '\0' '\n' | sed -n '/^-id$/{n;p}'`
	running := c.ListSandboxes()
	return slices.DeleteFunc(strings.Fields(c.Node.Run(node.Shell(everyID))), func(id string) bool {
		return slices.ContainsFunc(running, func(s *cri.PodSandbox) bool { return s.Id == id && s.State == cri.PodSandboxState_SANDBOX_READY })
	})
}

// ListContainers returns every container, running or not.
func (c *Containerd) ListContainers() []*cri.Container {
	c.t.Helper()
	reply, err := c.Runtime.ListContainers(context.Background(), &cri.ListContainersRequest{})
	nodetest.Check(c.t, err)
	return reply.GetContainers()
}

// State returns "created", "running", "exited" or "unknown" for a container, or Gone.
func (c *Containerd) State(id string) string {
	c.t.Helper()
	for _, container := range c.ListContainers() {
		if container.GetId() == id {
			return strings.ToLower(strings.TrimPrefix(container.GetState().String(), "CONTAINER_"))
		}
	}
	return Gone
}

// Status returns all that CRI says of a container that exists.
func (c *Containerd) Status(id string) *cri.ContainerStatus {
	c.t.Helper()
	reply, err := c.Runtime.ContainerStatus(context.Background(), &cri.ContainerStatusRequest{ContainerId: id})
	nodetest.Check(c.t, err)
	return reply.GetStatus()
}

// WaitState waits until State returns state.
func (c *Containerd) WaitState(id, state string) {
	c.t.Helper()
	waitState(c.t, id, state, c.State)
}

// WaitOutput waits for text in a container's log.
func (c *Containerd) WaitOutput(id, text string) {
	c.t.Helper()
	log := c.Status(id).GetLogPath()
	waitOutput(c.t, id, text, func() (string, error) { return c.Node.Node.ReadFile(log) })
}
