package agent

import (
	"context"

	"github.com/evictd/evictd/internal/runtime/docker"
)

// connectDocker follows each endpoint on its own, so that one that is down leaves the others be.
func (a *agent) connectDocker(context.Context) error {
	for _, socket := range a.Settings.DockerSockets {
		daemon, err := docker.New(docker.Config{Socket: socket, ImageUsed: a.imageUsed, Ended: a.book.Release, Pulls: a.usage.Pulls(socket)})
		if err != nil {
			return err
		}
		name, tracker := a.track(docker.Name, daemon)
		store := docker.Store{Daemon: daemon, Disposable: a.disposable, BuildCache: func() bool { return a.current.Load().settings.GC.BuildCache }}
		a.collectFrom(name, store, collectOptions{Check: tracker.Check})
	}
	return nil
}
