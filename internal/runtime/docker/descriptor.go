package docker

import (
	"context"

	"github.com/evictd/evictd/internal/gc"
	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/runtime/container"
)

// Name is what --runtime takes.
const Name = "docker"

// Descriptor registers the runtime.
var Descriptor = runtime.Descriptor{
	Name: Name, Precedence: 4, Containers: true, Images: true, Advice: container.AdviceBy("label"),
	Clients:   []string{"github.com/moby/moby/", "github.com/containerd/errdefs", "go.opentelemetry.io/", "net/http/httptrace", "vendor/golang.org/x/net/http/"},
	Endpoints: func(s *runtime.Settings) []string { return s.DockerSockets }, Open: open,
}

func open(_ context.Context, env runtime.Env) (runtime.Parts, error) {
	d, err := newDaemon(env.Instance.Endpoint)
	if err != nil {
		return runtime.Parts{}, err
	}
	d.env, d.pulls = env, env.Images.Pulls(env.Instance.Endpoint)
	d.restarter.load()
	e := newEngine(env, d)
	return runtime.Parts{
		Runtime: e, Logs: d, Garbage: &gc.Source{Store: d, Check: e.containers.Check},
		Observe: d.restarter.observe, Replaces: e.containers.Replaces,
	}, nil
}
