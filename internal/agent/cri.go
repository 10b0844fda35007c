package agent

import (
	"context"

	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/runtime/cri"
)

func (a *agent) connectCRI(ctx context.Context) error {
	client, err := cri.NewClient(a.Settings.CRISocket, a.Settings.ImageSocket)
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, client.Close)
	name, tracker := a.track(cri.Name, cri.Daemon{Client: client, Used: a.imageUsed})
	a.collectFrom(name, cri.Store{Client: client, Disposable: a.disposable}, collectOptions{Check: tracker.Check})
	if a.Settings.NRIGate {
		a.follow("nri", nriFollower{cri.NewGate(client, a.Settings.NRISocket, nriJudge{a}, tracker.Resync)})
	}
	return nil
}

// nriFollower runs the gate, and shows it among the sources. It has no pods.
type nriFollower struct{ *cri.Gate }

func (nriFollower) Resync()                {}
func (nriFollower) Answered() bool         { return true }
func (nriFollower) Warnings() []string     { return nil }
func (nriFollower) Layout() runtime.Layout { return runtime.Layout{} }
