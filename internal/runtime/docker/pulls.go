package docker

import (
	"context"
	"time"

	"github.com/moby/moby/api/types/events"
)

const (
	// pullBacklog bounds the pulls that wait to be looked into. One beyond it counts as not seen.
	pullBacklog = 256
	// pullTimeout is generous, as a daemon that pulls is busy and only the next pull waits.
	pullTimeout = 30 * time.Second
)

// followPulls records the pulls in its own goroutine, so that no container's event waits for them.
func (d *Daemon) followPulls(ctx context.Context, pulls <-chan events.Message) {
	for {
		select {
		case event := <-pulls:
			d.notePull(ctx, event.Actor.ID, time.Unix(0, event.TimeNano))
		case <-ctx.Done():
			return
		}
	}
}

// notePull finds the image that a pull brought, since the event has only the name. If that
// image has been tagged since, the name may have moved to it from the one that was pulled.
func (d *Daemon) notePull(ctx context.Context, name string, pulled time.Time) {
	ctx, cancel := context.WithTimeout(ctx, pullTimeout)
	defer cancel()
	if h, err := d.describeHost(ctx); err != nil || !h.snapshotter {
		return
	}
	details, err := d.api.ImageInspect(ctx, name)
	if tagged := details.Metadata.LastTagTime; err == nil && !tagged.IsZero() && !tagged.After(pulled) {
		d.config.Pulls.Note(time.Now(), details.ID, name)
	}
}
