package docker

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/containerd/errdefs"

	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/runtime/container"
)

// Inventory is one look at a daemon, by a command that is no agent.
type Inventory struct {
	// Namespace is that of its pods: "docker" or "podman".
	Namespace string
	Layout    runtime.Layout
	// Containers has the stopped ones too, by name, and none of a kubelet's.
	Containers []ContainerFacts
}

// ContainerFacts is what a container's settings say of it.
type ContainerFacts struct {
	Name, Image string
	Labels      map[string]string
	// Command is the entry point with its arguments, and Mounts has the paths within the container.
	Command, Mounts []string
	// UnrotatedLog means that its output goes to a file that nothing bounds, which has LogBytes if that can be read.
	UnrotatedLog bool
	LogBytes     int64
}

// TakeInventory only asks questions. It fails unless every container could be described.
func TakeInventory(ctx context.Context, socket string) (Inventory, error) {
	d, err := newDaemon(socket)
	if err != nil {
		return Inventory{}, err
	}
	return d.inventory(ctx)
}

func (d *daemon) inventory(ctx context.Context) (Inventory, error) {
	h, err := d.describeHost(ctx)
	if err != nil {
		return Inventory{}, err
	}
	var containers []listed
	if err := d.get(ctx, "/containers/json", url.Values{"all": {"true"}}, &containers); err != nil {
		return Inventory{}, fmt.Errorf("list containers: %w", err)
	}
	inventory := Inventory{Namespace: h.namespace(), Layout: d.layout(h)}
	for _, summary := range containers {
		if container.OwnedByKubelet(summary.Labels) {
			continue
		}
		if c, err := d.factsOf(ctx, h, summary.ID); err == nil {
			inventory.Containers = append(inventory.Containers, c)
		} else if !errdefs.IsNotFound(err) {
			return Inventory{}, fmt.Errorf("inspect %.80q: %w", ownName(summary.Names), err)
		}
	}
	slices.SortFunc(inventory.Containers, func(a, b ContainerFacts) int { return strings.Compare(a.Name, b.Name) })
	return inventory, nil
}

// factsOf uses Podman's own API, since the compatible one leaves out the limit on a log.
func (d *daemon) factsOf(ctx context.Context, h *host, id string) (c ContainerFacts, err error) {
	var answer struct {
		Name, Path, LogPath string
		Args                []string
		Config              struct {
			Image               string
			Labels, Annotations map[string]string
		}
		HostConfig struct {
			Annotations map[string]string
			LogConfig   struct {
				Type, Path, Size string
				Config           map[string]string
			}
		}
		Mounts []struct{ Destination string }
	}
	path := "/containers/" + url.PathEscape(id) + "/json"
	if h.podman {
		_, err = d.call(ctx, http.MethodGet, "/v3.0.0/libpod"+path, &answer)
	} else {
		err = d.get(ctx, path, nil, &answer)
	}
	c = ContainerFacts{
		Name: nameOf(answer.Name), Image: answer.Config.Image, Command: append([]string{answer.Path}, answer.Args...),
		Labels: container.Merged(container.Merged(answer.HostConfig.Annotations, answer.Config.Annotations), answer.Config.Labels),
	}
	for _, point := range answer.Mounts {
		c.Mounts = append(c.Mounts, point.Destination)
	}
	log := answer.HostConfig.LogConfig
	file, limit := answer.LogPath, log.Config["max-size"]
	if h.podman {
		file, limit = log.Path, log.Size
	}
	c.UnrotatedLog = (log.Type == "json-file" || log.Type == "k8s-file") && slices.Contains([]string{"", "-1", "0B", "-1B"}, limit)
	if info, err := os.Stat(file); err == nil {
		c.LogBytes = info.Size()
	}
	return c, err
}
