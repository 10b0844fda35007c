package cri

import (
	"context"
	"encoding/json"
	"time"

	sandboxapi "github.com/containerd/containerd/api/services/sandbox/v1"
	"google.golang.org/grpc/metadata"
	criapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/evictd/evictd/pod"
)

// portsTimeout is well within NRI's DefaultPluginRequestTimeout of two seconds.
const portsTimeout = 500 * time.Millisecond

// sandboxConfig is the part of a sandbox's configuration that containerd shows and that is used.
type sandboxConfig struct {
	PortMappings []struct {
		Protocol criapi.Protocol `json:"protocol"`
		HostPort uint16          `json:"host_port"`
	} `json:"port_mappings"`
}

func (c sandboxConfig) hostPorts() (ports []pod.HostPort) {
	for _, mapping := range c.PortMappings {
		if mapping.HostPort != 0 {
			ports = append(ports, pod.HostPort{Port: mapping.HostPort, Protocol: mapping.Protocol.String()})
		}
	}
	return ports
}

// hostPorts reads the metadata that containerd stores before it starts a sandbox
// (internal/cri/server/sandbox_run.go). NRI gives no ports, and CRI does not list the sandbox yet. With another
// runtime it finds none.
func (c *Client) hostPorts(ctx context.Context, sandbox string) []pod.HostPort {
	ctx, cancel := context.WithTimeout(metadata.AppendToOutgoingContext(ctx, "containerd-namespace", containerdNamespace), portsTimeout)
	defer cancel()
	reply, _ := sandboxapi.NewStoreClient(c.runtimeConn).Get(ctx, &sandboxapi.StoreGetRequest{SandboxID: sandbox})
	var stored struct {
		Metadata struct{ Config sandboxConfig }
	}
	_ = json.Unmarshal(reply.GetSandbox().GetExtensions()["metadata"].GetValue(), &stored) // Another form stays unknown.
	return stored.Metadata.Config.hostPorts()
}
