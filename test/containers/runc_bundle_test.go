//go:build daemons

package containers

import (
	"cmp"
	"encoding/json"
	"strings"
	"testing"

	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

// runcBundle is a container of plain runc that runs the hog.
type runcBundle struct {
	id, args string
	// root is the state directory, and cgroup and rootfs default to ones of its own.
	root, cgroup, rootfs string
	annotations          map[string]string
	memoryLimit          int64
}

func (b runcBundle) directory() string { return "/var/lib/bundles/" + b.id }

// start runs the container in the foreground, and keeps its state when it ends.
func (b runcBundle) start(t *testing.T, n *nodetest.Node) *nodetest.Process {
	t.Helper()
	type object = map[string]any
	rootfs := cmp.Or(b.rootfs, b.directory()+"/rootfs")
	linux := object{"cgroupsPath": cmp.Or(b.cgroup, "/plain/"+b.id), "namespaces": []object{{"type": "pid"}, {"type": "mount"}}}
	if b.memoryLimit > 0 {
		linux["resources"] = object{"memory": object{"limit": b.memoryLimit}}
	}
	config, err := json.Marshal(object{
		"ociVersion": "1.0.2", "root": object{"path": rootfs}, "annotations": b.annotations, "linux": linux,
		"process": object{"cwd": "/", "args": append([]string{"/programs/hog", "--dir", "/"}, strings.Fields(b.args)...)},
		"mounts": []object{
			{"destination": "/proc", "type": "proc", "source": "proc"}, {"destination": "/dev", "type": "tmpfs", "source": "tmpfs"},
			{"destination": "/programs", "type": "bind", "source": node.BinDir, "options": []string{"bind", "ro"}},
		},
	})
	nodetest.Check(t, err)
	n.WriteFile(b.directory()+"/config.json", string(config))
	n.WriteFile(rootfs+"/users-file", "")
	return n.Start(node.Cmd("runc", "--root", cmp.Or(b.root, "/run/runc"), "run", "--keep", "--no-new-keyring", "--bundle", b.directory(), b.id)).WaitOutput("holding")
}
