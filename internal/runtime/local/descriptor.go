package local

import (
	"context"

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

func open(ctx context.Context, env runtime.Env) (runtime.Parts, error) {
	config := Config{Env: env, NodeCgroup: env.Settings().NodeCgroup}
	if bus := systemd.SystemBus(ctx); bus != nil && config.NodeCgroup == "/" {
		config.Scopes = bus
	}
	r, err := New(config)
	return runtime.Parts{Runtime: r, Leftovers: r}, err
}
