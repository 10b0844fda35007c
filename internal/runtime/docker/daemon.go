// Package docker is the runtime for Docker, and for Podman through its compatible API.
package docker

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/moby/moby/api/types/events"
	"github.com/moby/moby/client"

	"github.com/evictd/evictd/internal/gc"
	"github.com/evictd/evictd/internal/runtime/container"
)

// Config is what a Daemon works with.
type Config struct {
	// Socket is the path at which the API is served.
	Socket string
	// ImageUsed is told of the image of each container that is made, started or ended.
	ImageUsed func(idsOrNames ...string)
	// Ended, which may be nil, is told of each container that ends, even one that no list has shown.
	Ended func(id string)
	// Pulls remembers the pulls of a daemon that keeps its images in containerd.
	Pulls gc.Pulls
}

// Daemon implements [container.Daemon]. It is safe for concurrent use.
type Daemon struct {
	config Config
	api    *client.Client
	// podman is for the calls to Podman that api cannot make.
	podman *http.Client

	mu sync.Mutex
	// host is nil until the daemon has described itself on the present connection.
	host *host
	// changed has the containers that were renamed or updated since the last list.
	changed map[string]bool
	// snapshots is the directory of containerd's snapshotter, once a layer has shown it.
	snapshots string
	// registries has the questions that each is being asked, by host.
	registries map[string]chan struct{}

	// runs and stuck are keyed by container ID, and belong to List. stuck has when to ask
	// again about a container whose inspection ran out of time.
	runs     map[string]*run
	stuck    map[string]time.Time
	cgroupOf func(pid int, id string) (string, error)
}

// New contacts nobody. The environment has no say in where the daemon is looked for.
func New(config Config) (*Daemon, error) {
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", config.Socket)
	}
	api, err := client.New(client.WithHost("unix://"+config.Socket), client.WithHTTPClient(&http.Client{Transport: &http.Transport{DialContext: dial}}))
	if err != nil {
		return nil, fmt.Errorf("make a client for %s: %w", config.Socket, err)
	}
	return &Daemon{
		config: config, api: api, podman: &http.Client{Transport: &http.Transport{DialContext: dial}},
		changed: map[string]bool{}, registries: map[string]chan struct{}{},
		runs: map[string]*run{}, stuck: map[string]time.Time{}, cgroupOf: container.CgroupOf,
	}, nil
}

// Watch implements [container.Daemon].
func (d *Daemon) Watch(ctx context.Context, changed func()) error {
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
	d.forgetHost()
	changed()
	pulls := make(chan events.Message, pullBacklog)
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
func (d *Daemon) handleEvent(event events.Message) bool {
	switch event.Action {
	case events.ActionCreate, events.ActionStart, events.ActionDie, "died": // The last is Podman's.
		if image := event.Actor.Attributes["image"]; image != "" {
			d.config.ImageUsed(image)
		}
		if event.Action != events.ActionCreate && event.Action != events.ActionStart && d.config.Ended != nil {
			d.config.Ended(event.Actor.ID)
		}
		return event.Action != events.ActionCreate
	case events.ActionRename, events.ActionUpdate:
		d.mu.Lock()
		defer d.mu.Unlock()
		d.changed[event.Actor.ID] = true
		return true
	case events.ActionRestart, events.ActionUnPause, "restore":
		return true
	default:
		return false
	}
}

func (d *Daemon) takeChanged() map[string]bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	changed := d.changed
	d.changed = map[string]bool{}
	return changed
}

// nameOf drops the slash that the API puts before a container's name.
func nameOf(name string) string { return strings.TrimPrefix(name, "/") }
