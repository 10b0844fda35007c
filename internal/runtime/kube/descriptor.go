package kube

import (
	"context"

	"github.com/evictd/evictd/internal/gc"
	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/runtime/cri"
	"github.com/evictd/evictd/internal/sys/wait"
)

// Name is what --runtime takes.
const Name = "kubernetes"

// Descriptor registers the runtime.
var Descriptor = runtime.Descriptor{
	Name: Name, Precedence: 5, Containers: true, Images: true, Orchestrated: true,
	Clients: append([]string{
		"k8s.io/client-go/rest", "k8s.io/client-go/transport", "k8s.io/apimachinery/pkg/runtime", "k8s.io/apimachinery/pkg/api/errors",
		"sigs.k8s.io/json", "crypto/tls.", "net/http.http2", "net/http.(*http2",
	}, cri.Descriptor.Clients...),
	Advice: runtime.Advice{
		Request: "resources.requests.%s in the pod spec, %dMi over all containers", Priority: "a priorityClassName in the pod spec whose value is %d or more",
		Protection: `the annotation evictd/protected: "true", in one of the agent's --protecting-namespaces`,
	},
	Open: open,
}

func open(ctx context.Context, env runtime.Env) (runtime.Parts, error) {
	settings := env.Settings()
	criSocket, imageSocket := &movableSocket{path: settings.CRISocket}, &movableSocket{path: settings.ImageSocket}
	containers, err := cri.NewClientBy(ctx, criSocket.dial, imageSocket.dial)
	if err != nil {
		return runtime.Parts{}, err
	}
	c, err := newClient(settings.Kubeconfig, settings.NodeName)
	if err != nil {
		return runtime.Parts{}, err
	}
	r := &Runtime{
		env: env, nodeCgroup: settings.NodeCgroup, client: c, cri: containers, events: newEventRecorder(c, env.Log),
		criSocket: criSocket, imageSocket: imageSocket,
		podsDue: wait.NewSignal(), containersDue: wait.NewSignal(), pods: map[string]*heldPod{}, files: map[string]files{},
	}
	r.health.faults[podWatch], r.health.faults[containerList] = runtime.ErrNotSynced, runtime.ErrNotSynced
	r.node = &nodeReporter{client: c, events: r.events, health: &r.health, due: wait.NewSignal()}
	r.openReporters()
	images := &gc.Source{Store: cri.Store{Client: containers, ImagesOnly: true}, KubeletPolicy: env.KubeletGC, Check: r.checkImages}
	return runtime.Parts{Runtime: r, Garbage: images, Observe: r.observe, Hear: r.hear, KeepDown: r.keepDown}, nil
}
