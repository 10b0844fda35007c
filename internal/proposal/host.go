// Package proposal looks at a host and writes settings that suit it, for "evictd init". It changes nothing.
package proposal

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/google/cadvisor/lib/machine"

	"github.com/evictd/evictd/cgroups"
	"github.com/evictd/evictd/internal/config"
	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/runtime/docker"
	"github.com/evictd/evictd/internal/runtime/registry"
	"github.com/evictd/evictd/internal/sys/document"
	"github.com/evictd/evictd/internal/sys/wait"
	"github.com/evictd/evictd/internal/usage/owners"
	"github.com/evictd/evictd/stats"
)

const (
	// daemonTimeout is for all of one daemon's answers, and diskTimeout is when a filesystem counts as hung.
	daemonTimeout = 20 * time.Second
	diskTimeout   = 3 * time.Second
)

// Given is what the operator's flags and files say. What they choose is never overruled.
type Given struct {
	*config.Settings
	Chosen *document.Node
}

// Chooses reports whether there is a choice for a field, or for a key within it.
func (g Given) Chooses(path ...string) bool {
	n := g.Chosen
	for _, key := range path {
		n = n.Get(key)
	}
	return n.Kind != document.Null
}

// Host is what was found.
type Host struct {
	// Summary has the readings that an agent would take. Its filesystems are those that an agent with the
	// given settings watches, and then those of the daemons.
	Summary stats.Summary
	Swap    int64
	// StallErr says why stalls cannot be read.
	StallErr error
	Daemons  []Daemon
	// OtherDisks has the mount points of those that are not in the summary.
	OtherDisks []string
}

// Daemon is Docker or Podman. With an error, nothing else is known of it.
type Daemon struct {
	Socket string
	docker.Inventory
	Err error
}

// Look reads the host in the way that an agent would.
func Look(ctx context.Context, given Given) (host Host, err error) {
	var node *cgroups.Group
	hierarchy, err := cgroups.Detect(cgroups.DefaultMount)
	if err == nil {
		node, err = hierarchy.Open(given.NodeCgroup)
	}
	switch {
	case err == nil:
		defer node.Close()
		_, host.StallErr = node.MemoryStall()
	case given.NodeCgroup != "/":
		return host, fmt.Errorf("--node-cgroup %q: %w", given.NodeCgroup, err)
	default:
		host.StallErr = err
	}
	swap, _ := machine.GetMachineSwapCapacity() // It returns zero with an error.
	host.Swap, host.Daemons = int64(swap), askDaemons(ctx, given)

	provider := stats.NewProvider(stats.Config{Hierarchy: hierarchy, Node: node})
	defer provider.Close()
	provider.Configure(stats.Accounting{WorkingSet: given.WorkingSet, Swap: given.CountSwap}, host.watched(given, nearestExisting(given.StateDir)))
	provider.Refresh()
	ctx, cancel := context.WithTimeout(ctx, diskTimeout)
	defer cancel()
	_ = wait.Poll(ctx, time.Millisecond, func() bool { // A filesystem that does not answer stays unknown.
		host.Summary = provider.Summary()
		return !slices.ContainsFunc(host.Summary.Filesystems, func(f stats.Filesystem) bool { return f.Path != "" && f.Bytes.Time == 0 })
	})
	host.OtherDisks = otherDisks(host.Summary.Filesystems)
	return host, nil
}

// askDaemons contacts none if the runtimes have been chosen without them.
func askDaemons(ctx context.Context, given Given) (daemons []Daemon) {
	sockets := config.UsualDockerSockets(os.DirFS("/"))
	if given.Chooses("runtime") && !given.Uses(docker.Name) {
		return nil
	} else if given.Chooses("dockerEndpoints") || given.Uses(docker.Name) && len(sockets) == 0 {
		sockets = given.DockerSockets
	}
	for _, socket := range sockets {
		d := Daemon{Socket: socket, Err: errors.New("Docker is stopped, and a question would start it")} //nolint:staticcheck // It is a name.
		if !owners.WouldStartDocker(socket) {
			asking, cancel := context.WithTimeout(ctx, daemonTimeout)
			d.Inventory, d.Err = docker.TakeInventory(asking, socket)
			cancel()
		}
		daemons = append(daemons, d)
	}
	return daemons
}

// handedOver returns the daemons whose containers become pods. One that could not be asked may run a database, so
// it is among them only if the operator has said so.
func (h Host) handedOver(given Given) []Daemon {
	return slices.DeleteFunc(slices.Clone(h.Daemons), func(d Daemon) bool { return d.Err != nil && !given.Uses(docker.Name) })
}

func (h Host) runtimes(given Given) []string {
	if given.Uses(docker.Name) || len(h.handedOver(given)) == 0 {
		return given.Runtimes
	}
	return append(slices.Clone(given.Runtimes), docker.Name)
}

// watched finds nodefs and imagefs by the rules of the agent's monitor.
func (h Host) watched(given Given, stateFilesystem string) []stats.Watched {
	descriptors, daemons := registry.Named(h.runtimes(given)...), h.handedOver(given)
	var layout runtime.Layout
	images := slices.IndexFunc(descriptors, func(d runtime.Descriptor) bool { return d.Images })
	if images >= 0 && descriptors[images].Name == docker.Name && len(daemons) > 0 {
		layout = daemons[0].Layout
	}
	root := stateFilesystem
	if given.RootDir != given.StateDir {
		root = given.RootDir
	} else if !given.RootDirGiven && layout.Root != "" && !slices.ContainsFunc(descriptors, func(d runtime.Descriptor) bool { return d.Scratch }) {
		root = layout.Root
	}
	watched := []stats.Watched{{Name: "nodefs", Path: root}}
	if images >= 0 {
		watched = append(watched, stats.Watched{Name: "imagefs", Path: layout.Images})
	}
	watched = append(watched, given.Filesystems...)
	for _, d := range daemons {
		for _, path := range slices.Compact([]string{d.Layout.Root, d.Layout.Images}) {
			name := d.Namespace
			for n := 2; slices.ContainsFunc(watched, func(w stats.Watched) bool { return w.Name == name }); n++ {
				name = fmt.Sprint(d.Namespace, "-", n)
			}
			if path != "" {
				watched = append(watched, stats.Watched{Name: name, Path: path})
			}
		}
	}
	return watched
}

// nearestExisting allows for a directory that the agent has yet to make.
func nearestExisting(path string) string {
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) && path != "/" {
		return nearestExisting(filepath.Dir(path))
	}
	return path
}
