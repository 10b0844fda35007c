package node

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/evictd/evictd/test/node/internal/cgtree"
	"github.com/evictd/evictd/test/node/internal/wire"
)

// Sizes in bytes.
const (
	KiB = 1 << 10
	MiB = 1 << 20
	GiB = 1 << 30
)

// Layout is an arrangement of cgroup hierarchies.
type Layout string

// A v2 host offers only V2. Any other offers V1, and Hybrid if it is hybrid itself.
const (
	V1     Layout = "v1"
	Hybrid Layout = "hybrid"
	V2     Layout = "v2"
)

// ErrUnsupported marks a machine that cannot make the node asked for.
var ErrUnsupported = errors.New("cannot make a node here")

// Config describes a node. Every field has a usable zero value.
type Config struct {
	// Memory is the limit in bytes, 512 MiB by default.
	Memory int64
	// Swap is how many bytes of the host's swap the node may use besides.
	Swap int64
	// PIDs is the limit on processes and threads, 1024 by default.
	PIDs int64
	// Disks are mounted in order. By default there is one, of 256 MiB, on /var/lib.
	Disks []Disk
	// Layout defaults to the host's.
	Layout Layout
}

func (c Config) limits() cgtree.Limits {
	return cgtree.Limits{Memory: cmp.Or(c.Memory, 512*MiB), Swap: c.Swap, PIDs: cmp.Or(c.PIDs, 1024)}
}

func (c Config) disks() []Disk {
	if c.Disks == nil {
		return []Disk{{}}
	}
	return c.Disks
}

// Layouts returns the layouts that this machine offers, its own first, or an error that wraps
// ErrUnsupported and says why there are none.
func Layouts() ([]Layout, error) {
	cgroups, err := probe("probe")
	switch {
	case err != nil:
		return nil, err
	case cgroups.V2:
		return []Layout{V2}, nil
	case cgroups.Dir("") != "":
		return []Layout{Hybrid, V1}, nil
	default:
		return []Layout{V1}, nil
	}
}

func probe(name string) (cgtree.Tree, error) {
	if os.Geteuid() != 0 {
		return cgtree.Tree{}, fmt.Errorf("%w: not root", ErrUnsupported)
	}
	if err := onSpareThread(func() error { return unix.Unshare(unix.CLONE_NEWNS) }); err != nil {
		return cgtree.Tree{}, fmt.Errorf("%w: make a mount namespace: %w", ErrUnsupported, err)
	}
	cgroups, err := cgtree.Plan(name)
	if err != nil {
		return cgtree.Tree{}, fmt.Errorf("%w: %w", ErrUnsupported, err)
	}
	return cgroups, nil
}

// BinDir is where a node finds its Binaries. It comes first in PATH.
const BinDir = wire.BinDir

// ToolsDir is where package daemons mounts the programs of others.
const ToolsDir = "/run/tools"

// Path is the PATH of a node's commands.
const Path = BinDir + ":" + ToolsDir + "/bin:/usr/sbin:/usr/bin:/sbin:/bin"
