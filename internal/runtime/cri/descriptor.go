package cri

import (
	"context"

	"github.com/evictd/evictd/internal/gc"
	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/runtime/container"
)

// Name is what --runtime takes.
const Name = "cri"

// Descriptor registers the runtime.
var Descriptor = runtime.Descriptor{
	Name: Name, Precedence: 3, Containers: true, Images: true, Advice: container.AdviceBy("label"),
	Clients: []string{"google.golang.org/grpc", "google.golang.org/protobuf/internal/impl", "google.golang.org/protobuf/proto.", "golang.org/x/net/http2"},
	Open:    open,
}

func open(ctx context.Context, env runtime.Env) (runtime.Parts, error) {
	settings := env.Settings()
	client, err := NewClient(ctx, settings.CRISocket, settings.ImageSocket)
	if err != nil {
		return runtime.Parts{}, err
	}
	tracker := container.NewTracker(env, daemon{Client: client, env: env})
	parts := runtime.Parts{Runtime: tracker, Garbage: &gc.Source{
		Store: Store{Client: client, Settings: env.Settings}, Check: tracker.Check,
		PressureOnly: env.Orchestrated, // A kubelet that has no pod yet cannot be told from its store.
	}}
	if env.Orchestrated {
		parts.Garbage.KubeletPolicy = env.KubeletGC
	}
	if settings.NRIGate {
		parts.Gate = newGate(client, env, tracker.Resync)
	}
	return parts, nil
}
