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
	Endpoints: func(s *runtime.Settings) []string { return s.DockerSockets }, Open: open,
}

func open(_ context.Context, env runtime.Env) (runtime.Parts, error) {
	socket := env.Instance.Endpoint
	daemon, err := New(Config{Socket: socket, ImageUsed: env.ImageUsed, Ended: env.Admitter.Release, Pulls: env.Images.Pulls(socket)})
	if err != nil {
		return runtime.Parts{}, err
	}
	tracker := container.NewTracker(env, daemon)
	store := Store{Daemon: daemon, Disposable: container.DisposableIn(env), BuildCache: func() bool { return env.Settings().GC.BuildCache }}
	return runtime.Parts{Runtime: tracker, Garbage: &gc.Source{Store: store, Check: tracker.Check}}, nil
}
