package docker

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	api "github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"

	"github.com/evictd/evictd/internal/runtime/container"
	"github.com/evictd/evictd/pod"
)

// Creation is a daemon's call of an OCI runtime to make a container.
type Creation struct {
	id, bundle, pidFile, log string
}

// ParseCreation reads runc's command line, and reports whether the command is "create".
func ParseCreation(args []string) (c Creation, creates bool) {
	var ignored string
	valued := map[string]*string{
		"log": &c.log, "bundle": &c.bundle, "b": &c.bundle, "pid-file": &c.pidFile,
		"root": &ignored, "log-format": &ignored, "criu": &ignored, "rootless": &ignored, "log-level": &ignored, "cgroup-manager": &ignored,
		"console-socket": &ignored, "pidfd-socket": &ignored, "preserve-fds": &ignored,
	}
	for i := 0; i < len(args); i++ {
		name, value, joined := strings.Cut(strings.TrimLeft(args[i], "-"), "=")
		switch into := valued[name]; {
		case !strings.HasPrefix(args[i], "-") && creates:
			c.id = args[i]
		case !strings.HasPrefix(args[i], "-"):
			if creates = args[i] == "create"; !creates {
				return Creation{}, false
			}
		case into != nil && joined:
			*into = value
		case into != nil && i+1 < len(args):
			i++
			*into = args[i]
		}
	}
	return c, creates && c.id != ""
}

// Candidate returns the pod to ask admission for. A container that has run before is not
// new, and neither daemon would try again a restart that was refused. Nor is one that the
// kubelet owns, or that is not the daemon's.
func (c Creation) Candidate(ctx context.Context, dockerSocket string) (candidate pod.Pod, isNew bool, err error) {
	found, err := c.readBundle()
	if err != nil {
		return candidate, false, err
	}
	if found.Labels["io.container.manager"] == "libpod" {
		// Podman's API would wait for the lock that it holds during this call.
		_, absent := os.Lstat(c.pidFile)
		found.Namespace, isNew = podmanNamespace, absent != nil
	} else if isNew, err = lookUp(ctx, dockerSocket, &found); err != nil {
		return candidate, false, err
	}
	candidate, _ = container.Describe(found) // The agent reports a bad label once the container runs.
	return candidate, isNew && !container.OwnedByKubelet(found.Labels), nil
}

func (c Creation) readBundle() (container.Found, error) {
	file, err := os.Open(filepath.Join(c.bundle, "config.json"))
	if err != nil {
		return container.Found{}, err
	}
	defer func() { _ = file.Close() }()
	var spec struct {
		Annotations map[string]string
		Linux       struct {
			Resources struct {
				Memory struct{ Limit, Reservation int64 }
			}
		}
	}
	if err := json.NewDecoder(io.LimitReader(file, maxDocument)).Decode(&spec); err != nil {
		return container.Found{}, fmt.Errorf("read %s: %w", file.Name(), err)
	}
	memory := spec.Linux.Resources.Memory
	return container.Found{
		ID: c.id, Name: fmt.Sprintf("%.12s", c.id), Labels: spec.Annotations,
		Requests: pod.Resources{Memory: max(memory.Reservation, 0)}, Limits: pod.Resources{Memory: max(memory.Limit, 0)},
	}, nil
}

// lookUp adds the name and labels, which are not in the bundle. Dockerd holds the container's
// lock during the call: an inspect would wait for it, and a list does not.
func lookUp(ctx context.Context, socket string, found *container.Found) (isNew bool, err error) {
	d, err := New(Config{Socket: socket})
	if err != nil {
		return false, err
	}
	listed, err := d.api.ContainerList(ctx, client.ContainerListOptions{All: true, Filters: client.Filters{}.Add("id", found.ID)})
	if err != nil {
		return false, fmt.Errorf("look up container %.12s: %w", found.ID, err)
	}
	for _, summary := range listed.Items {
		if summary.ID == found.ID {
			found.Name, found.Namespace, found.Labels = ownName(summary.Names), dockerNamespace, merged(found.Labels, summary.Labels)
			return summary.State == api.StateCreated, nil
		}
	}
	return false, nil
}

// LogRefusal writes where containerd looks for the reason that a runtime failed.
func (c Creation) LogRefusal(message string) error {
	if c.log == "" {
		return nil
	}
	file, err := os.OpenFile(c.log, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	return json.NewEncoder(file).Encode(map[string]any{"level": "error", "msg": message, "time": time.Now()})
}
