package local

import (
	"context"
	"fmt"
	"os"
	"path"

	"golang.org/x/sys/unix"

	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/runtime/systemd"
)

// Name is what --runtime takes.
const Name = "local"

// Descriptor registers the runtime.
var Descriptor = runtime.Descriptor{
	Name: Name, Precedence: 0,
	Advice:  runtime.Advice{Request: "evictd run --request %s=%dMi", Priority: "evictd run --priority %d", Protection: "evictd run --priority 2000000000, as root"},
	Scratch: true, Open: open,
}

// open finds the pods of an earlier agent again.
func open(ctx context.Context, env runtime.Env) (runtime.Parts, error) {
	r, nodeCgroup := &Runtime{env: env, pods: map[string]*localPod{}}, env.Settings().NodeCgroup
	if err := os.MkdirAll(r.recordDir(), 0o700); err != nil {
		return runtime.Parts{}, err
	}
	var filesystem unix.Statfs_t
	r.scratchInMemory = unix.Statfs(env.StateDir, &filesystem) == nil && filesystem.Type == unix.TMPFS_MAGIC
	if bus := systemd.SystemBus(ctx); bus != nil && nodeCgroup == "/" {
		r.bus = bus
	} else if err := env.Hierarchy.CanCreate(path.Join(nodeCgroup, runtime.LocalSlice)); err != nil {
		r.unable = fmt.Errorf("this agent can observe but cannot hold or evict local pods, which takes root or a delegated --node-cgroup: %w", err)
	}
	return runtime.Parts{Runtime: r, Leftovers: r}, r.recover()
}
