package cri

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"time"

	nriapi "github.com/containerd/nri/pkg/api"
	"github.com/containerd/nri/pkg/stub"
	"github.com/sirupsen/logrus"

	"github.com/evictd/evictd/admission"
	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/sys/wait"
)

const (
	// registerInterval is the pause before the gate connects again, and registerTimeout how long the runtime has to take it.
	registerInterval = 500 * time.Millisecond
	registerTimeout  = 10 * time.Second
)

// pluginIndex puts the gate before the plugins that would set something up for a pod.
const pluginIndex = "00"

var errHungUp = errors.New("the runtime hung up")

// gate is an NRI plugin that rejects sandboxes and containers. The runtime drops a plugin that is dead or
// does not answer, and starts the pod.
type gate struct {
	socket   string
	client   *Client
	settings func() *runtime.Settings
	admitter runtime.Admitter
	resized  func()
	// rejected takes the sandboxes to clearRejected.
	rejected chan rejection

	mu  sync.Mutex
	err error
}

// newGate returns a gate that registers with the runtime once it runs. It calls resized when
// a list would show a new memory limit.
func newGate(client *Client, env runtime.Env, resized func()) *gate {
	logrus.SetOutput(io.Discard) // NRI and its transport log there what they also return.
	return &gate{
		socket: env.Settings().NRISocket, client: client, settings: env.Settings, admitter: env.Admitter,
		resized: resized, rejected: make(chan rejection, maxRejections), err: runtime.ErrNotSynced,
	}
}

func (*gate) Name() string { return "nri" }

// Run keeps the gate registered until the context ends.
func (g *gate) Run(ctx context.Context) {
	var sweeper sync.WaitGroup
	defer sweeper.Wait()
	sweeper.Go(func() { g.clearRejected(ctx) })
	for ; ctx.Err() == nil; wait.Sleep(ctx, registerInterval) {
		g.note(fmt.Errorf("pods start unchecked: %w", g.serve(ctx)))
	}
}

// serve lasts as long as one connection, and says why it ended.
func (g *gate) serve(ctx context.Context) error {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", g.socket)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }() // The stub may have done so.
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	p := plugin{g, wait.NewSignal(), new(sync.Map)}
	service, err := stub.New(p, stub.WithPluginName("evictd"), stub.WithPluginIdx(pluginIndex), stub.WithConnection(conn),
		stub.WithOnClose(func() { end(errHungUp) }))
	if err != nil {
		return err
	}
	// Start never returns if the runtime dies between registering and configuring a plugin.
	go func() {
		if err := service.Start(ctx); err != nil {
			end(err)
		}
	}()
	select {
	case <-p.synchronized:
		g.note(nil)
		<-ctx.Done()
	case <-ctx.Done():
	case <-time.After(registerTimeout):
		return errors.New("the runtime did not take the plugin")
	}
	return context.Cause(ctx)
}

func (g *gate) note(err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.err = err
}

func (g *gate) Check() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.err
}

// plugin has the methods that NRI calls.
type plugin struct {
	gate         *gate
	synchronized wait.Signal
	// members has the containers that have been created and have not stopped, by their IDs.
	// A list would lag behind, and cannot be asked for while the runtime waits for the plugin.
	members *sync.Map
}

// Synchronize is the last step of registering.
func (p plugin) Synchronize(_ context.Context, _ []*nriapi.PodSandbox, containers []*nriapi.Container) ([]*nriapi.ContainerUpdate, error) {
	for _, c := range containers {
		if c.GetState() != nriapi.ContainerState_CONTAINER_STOPPED {
			p.members.Store(c.GetId(), member{c.GetPodSandboxId(), memoryLimitOf(c.GetLinux().GetResources())})
		}
	}
	p.synchronized.Send()
	return nil, nil
}

// RunPodSandbox rejects a sandbox by returning an error.
func (p plugin) RunPodSandbox(ctx context.Context, sandbox *nriapi.PodSandbox) error {
	candidate, ours := p.declared(sandbox, max(sandbox.GetLinux().GetPodResources().GetMemory().GetLimit().GetValue(), 0))
	if !ours {
		return nil
	}
	candidate.HostPorts = p.gate.client.hostPorts(ctx, sandbox.GetId())
	verdict := p.gate.admitter.AdmitSandbox(ctx, sandbox.GetId(), admission.Candidate{Pod: candidate, Sandbox: true, Fixed: true})
	if verdict.Admit {
		return nil
	}
	p.gate.noteRejected(sandbox.GetId(), int(sandbox.GetPid()))
	return fmt.Errorf("evictd refused the pod: %s", cmp.Or(strings.TrimSpace(verdict.Message), verdict.Reason))
}
