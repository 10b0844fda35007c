package agent

import (
	"context"

	"github.com/evictd/evictd/internal/config"
	"github.com/evictd/evictd/internal/runtime/cri"
)

func (a *agent) connectCRI(ctx context.Context) error {
	client, err := cri.NewClient(a.Settings.CRISocket, a.Settings.ImageSocket)
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, client.Close)
	name, tracker := a.track(config.RuntimeCRI, cri.Daemon{Client: client, Used: a.imageUsed})
	a.collectFrom(name, cri.Store{Client: client}, collectOptions{Check: tracker.Check})
	return nil
}
