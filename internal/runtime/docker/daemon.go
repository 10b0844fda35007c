// Package docker is the runtime for Docker, and for Podman through its compatible API.
package docker

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/moby/moby/api/types/events"
	"github.com/moby/moby/client"

	"github.com/evictd/evictd/internal/gc"
	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/runtime/container"
)

// daemon is a [container.Daemon] and a [gc.Store]. It is safe for concurrent use.
type daemon struct {
	env runtime.Env
	api *client.Client
	// transport carries the calls of api, and those that it cannot make.
	transport *negotiator
	// pulls remembers those of a daemon that keeps its images in containerd.
	pulls gc.Pulls
	// restarter starts its victims again.
	restarter *restarter

	// host is nil until the daemon has described itself on the present connection.
	host atomic.Pointer[host]
	// changed has the IDs of the containers that were renamed or updated since the last list.
	changed sync.Map
	// snapshots is the directory of containerd's snapshotter, once a layer has shown it.
	snapshots atomic.Value
	// registries has a semaphore for the calls to each, by host.
	registries sync.Map

	// runs and stuck are keyed by container ID, and belong to List. stuck has when to ask
	// again about a container whose inspection ran out of time.
	runs     map[string]*run
	stuck    map[string]time.Time
	cgroupOf func(pid int, id string) (string, error)
}

// newDaemon contacts nobody. The environment variables have no say in where the daemon is looked for.
func newDaemon(socket string) (*daemon, error) {
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", socket)
	}
	transport := &negotiator{next: &http.Transport{DialContext: dial}}
	api, err := client.New(client.WithHost("unix://"+socket), client.WithHTTPClient(&http.Client{Transport: transport}))
	if err != nil {
		return nil, fmt.Errorf("make a client for %s: %w", socket, err)
	}
	d := &daemon{
		api: api, transport: transport,
		runs: map[string]*run{}, stuck: map[string]time.Time{}, cgroupOf: confinedToOwner(socket, container.CgroupOf),
	}
	d.restarter = newRestarter(d)
	return d, nil
}

func (d *daemon) Watch(ctx context.Context, changed func()) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	types := client.Filters{}.Add("type", string(events.ContainerEventType), string(events.ImageEventType))
	stream := d.api.Events(ctx, client.EventsListOptions{Filters: types})
	select {
	case err := <-stream.Err:
		return err
	default:
	}
	// The daemon may have restarted with other settings, and events have been missed.
	d.host.Store(nil)
	d.restarter.resync()
	changed()
	pulls := make(chan events.Message, pullBacklog)
	defer close(pulls)
	go d.followPulls(ctx, pulls)
	for {
		select {
		case err := <-stream.Err:
			return err
		case event := <-stream.Messages:
			switch {
			case event.Type != events.ImageEventType:
				if d.handleEvent(event) {
					changed()
				}
			case event.Action == events.ActionPull && len(pulls) < cap(pulls):
				pulls <- event
			}
		}
	}
}

// handleEvent reports whether the event bears on the list. Health checks and execs, which are
// most of them, do not.
func (d *daemon) handleEvent(event events.Message) bool {
	d.restarter.handleEvent(event)
	switch event.Action {
	case events.ActionCreate, events.ActionStart, events.ActionDie, "died": // The last is Podman's.
		if image := event.Actor.Attributes["image"]; image != "" {
			d.env.ImageUsed(image)
		}
		if event.Action != events.ActionCreate && event.Action != events.ActionStart {
			d.env.Admitter.Release(event.Actor.ID) // It may have ended before any list showed it.
		}
		return event.Action != events.ActionCreate
	case events.ActionRename, events.ActionUpdate:
		d.changed.Store(event.Actor.ID, true)
		return true
	// A container that is stopped or removed between two runs does not die.
	case events.ActionRestart, events.ActionUnPause, "restore", events.ActionStop, events.ActionDestroy:
		return true
	default:
		return false
	}
}

// nameOf drops the slash that the API puts before a container's name.
func nameOf(name string) string { return strings.TrimPrefix(name, "/") }
