package systemd

import (
	"context"
	"os"
	"path"

	"github.com/google/uuid"

	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/sys/wait"
)

// Name is what --runtime takes.
const Name = "systemd"

// Descriptor registers the runtime.
var Descriptor = runtime.Descriptor{
	Name: Name, Precedence: 1,
	Clients: []string{"github.com/coreos/go-systemd/v22/dbus", "github.com/godbus/"},
	Advice: runtime.Advice{
		Request: "requests: {%s: %dMi} in its entry of systemdPods", Priority: "priority: %d in its entry of systemdPods",
		Protection: "priority: 2000000000 in its entry of systemdPods",
	},
	Open: open,
}

func open(ctx context.Context, env runtime.Env) (runtime.Parts, error) {
	bootID, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	if err != nil {
		return runtime.Parts{}, err
	}
	r := &Runtime{
		env: env, bus: SystemBus(ctx), boot: uuid.NewSHA1(uuid.Nil, bootID), localPods: path.Join(env.Settings().NodeCgroup, runtime.LocalSlice),
		listDue: wait.NewSignal(), busDue: wait.NewSignal(),
	}
	r.Resync()
	return runtime.Parts{Runtime: r, Observe: r.observe}, nil
}
