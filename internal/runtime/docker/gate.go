package docker

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	api "github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"
	"golang.org/x/sys/unix"

	"github.com/evictd/evictd/internal/runtime/container"
	"github.com/evictd/evictd/pod"
)

// Creation is a daemon's call of an OCI runtime to make a container.
type Creation struct {
	id, bundle, pidFile, log, resources string
}

// ParseCreation reads runc's command line, and reports whether the command is "create".
func ParseCreation(args []string) (c Creation, creates bool) { return parseCall(args, "create") }

// ID returns the container's ID.
func (c Creation) ID() string { return c.id }

func parseCall(args []string, command string) (c Creation, matches bool) {
	var ignored string
	valued := map[string]*string{
		"log": &c.log, "bundle": &c.bundle, "b": &c.bundle, "pid-file": &c.pidFile, "resources": &c.resources, "r": &c.resources,
		"root": &ignored, "log-format": &ignored, "criu": &ignored, "rootless": &ignored, "log-level": &ignored, "cgroup-manager": &ignored,
		"console-socket": &ignored, "pidfd-socket": &ignored, "preserve-fds": &ignored,
	}
	for i := 0; i < len(args); i++ {
		name, value, joined := strings.Cut(strings.TrimLeft(args[i], "-"), "=")
		switch into := valued[name]; {
		case !strings.HasPrefix(args[i], "-") && matches:
			c.id = args[i]
		case !strings.HasPrefix(args[i], "-"):
			if matches = args[i] == command; !matches {
				return Creation{}, false
			}
		case into != nil && joined:
			*into = value
		case into != nil && i+1 < len(args):
			i++
			*into = args[i]
		}
	}
	return c, matches && c.id != ""
}

// Start is how a container comes to be started, which decides what it is judged by.
type Start int

// The kinds of start.
const (
	// Unjudged is a restart by the daemon, which would not try again after a rejection, or the start of a
	// container that the kubelet owns or that is not the daemon's.
	Unjudged Start = iota
	// First is a container's first start.
	First
	// Again is the start of a container that somebody has stopped, or that has ended.
	Again
)

// Candidate is a container that is about to start.
type Candidate struct {
	// Pod is as the labels describe it. The agent has the rules.
	Pod    pod.Pod
	Labels map[string]string
	Start  Start
	// Service means that a unit of Podman's starts it. Podman 4.3 hides that from its OCI runtime, and later
	// releases pass on their environment (configureConmonEnv in libpod/oci_conmon_common.go).
	Service bool
}

// Candidate returns the container to ask admission for.
func (c Creation) Candidate(ctx context.Context, dockerSocket string) (candidate Candidate, err error) {
	found, err := c.readBundle()
	if err != nil {
		return Candidate{}, err
	}
	if found.Labels["io.container.manager"] == "libpod" {
		// Podman's API would wait for the lock that it holds during this call.
		found.Namespace, found.Name = podmanNamespace, cmp.Or(StoredName(c.bundle, c.id), found.Name)
		if _, absent := os.Lstat(c.pidFile); absent != nil {
			candidate.Start, candidate.Service = First, os.Getenv(podmanUnit) != ""
		}
	} else if candidate.Start, err = lookUp(ctx, dockerSocket, &found); err != nil {
		return Candidate{}, err
	}
	if container.OwnedByKubelet(found.Labels) {
		return Candidate{}, nil
	}
	candidate.Labels = found.Labels
	candidate.Pod, _ = container.Describe(found) // The agent reports a bad label once the container runs.
	return candidate, nil
}

// ociResources is the part of an OCI spec's linux.resources that is used.
type ociResources struct {
	Memory struct{ Limit, Reservation int64 }
}

func (c Creation) readBundle() (container.Found, error) {
	var spec struct {
		Annotations map[string]string
		Mounts      []ociMount
		Linux       struct{ Resources ociResources }
	}
	if err := readJSON(filepath.Join(c.bundle, "config.json"), os.O_RDONLY, &spec); err != nil {
		return container.Found{}, err
	}
	memory := spec.Linux.Resources.Memory
	found := container.Found{
		ID: c.id, Name: fmt.Sprintf("%.12s", c.id), Labels: spec.Annotations,
		Requests: pod.Resources{Memory: max(memory.Reservation, 0)}, Limits: pod.Resources{Memory: max(memory.Limit, 0)},
	}
	if directory := directoryOf(c.id, spec.Mounts); directory != "" {
		found.HostPorts, _ = storedPorts(directory) // The other checks hold without them.
	}
	return found, nil
}

// lookUp adds the name and labels, which are not in the bundle. dockerd holds the container's lock during a start
// (daemon/start.go). An inspection would wait for it, while a list reads a snapshot (daemon/list.go).
func lookUp(ctx context.Context, socket string, found *container.Found) (start Start, err error) {
	d, err := newDaemon(socket)
	if err != nil {
		return Unjudged, err
	}
	filters, _ := json.Marshal(client.Filters{}.Add("id", found.ID)) // Maps of strings always encode.
	var containers []listed
	if err := d.get(ctx, "/containers/json", url.Values{"all": {"true"}, "filters": {string(filters)}}, &containers); err != nil {
		return Unjudged, fmt.Errorf("look up the container: %w", err)
	}
	for _, summary := range containers {
		if summary.ID == found.ID {
			found.Name, found.Namespace, found.Labels = ownName(summary.Names), dockerNamespace, container.Merged(found.Labels, summary.Labels)
			return map[api.ContainerState]Start{api.StateCreated: First, api.StateExited: Again}[summary.State], nil
		}
	}
	return Unjudged, nil
}

// LogRejection appends an error to runc's JSON log, where containerd's shim looks for the reason that a runtime
// failed (getLastRuntimeError in cmd/containerd-shim-runc-v2/process/utils.go).
func (c Creation) LogRejection(message string) error {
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

// Update is a daemon's call of an OCI runtime to change a running container's resources.
type Update struct{ Creation }

// ParseUpdate reads runc's command line, and reports whether the command is "update" with a
// document of resources, as both daemons give it.
func ParseUpdate(args []string) (u Update, updates bool) {
	u.Creation, updates = parseCall(args, "update")
	return u, updates && u.resources != ""
}

// Memory returns the new reservation and limit, of which one that stays is zero. If they are on
// standard input, it leaves that to be read again by runc.
func (u Update) Memory() (reservation, limit int64, err error) {
	path := u.resources
	if path == "-" {
		if err := spoolInput(); err != nil {
			return 0, 0, fmt.Errorf("keep standard input: %w", err)
		}
		path = "/proc/self/fd/0" // Opening it gives a new offset, so runc still reads from the start.
	}
	var resources ociResources
	err = readJSON(path, os.O_RDONLY, &resources)
	return max(resources.Memory.Reservation, 0), max(resources.Memory.Limit, 0), err
}

// spoolInput replaces standard input with a file in memory that has the same content.
func spoolInput() error {
	fd, err := unix.MemfdCreate("resources", unix.MFD_CLOEXEC)
	if err != nil {
		return err
	}
	spool := os.NewFile(uintptr(fd), "resources")
	defer func() { _ = spool.Close() }()
	if _, err := io.Copy(spool, io.LimitReader(os.Stdin, maxDocument)); err != nil {
		return err
	}
	if _, err := spool.Seek(0, io.SeekStart); err != nil {
		return err
	}
	return unix.Dup3(fd, unix.Stdin, 0)
}
