package cri

import (
	"context"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

const (
	concurrentInspections = 8
	// inspectTimeout keeps one hung shim from hiding the other pods, and inspectBackoff from
	// delaying every list.
	inspectTimeout = 3 * time.Second
	inspectBackoff = 10 * time.Second
	// refreshInterval is how soon a running container's new memory limit is noticed.
	refreshInterval = 5 * time.Minute
	// maxSandboxImages bounds the sandbox images that are remembered.
	maxSandboxImages = 256
)

// inspection is what was last learnt of a container or sandbox.
type inspection struct {
	details Details
	running bool
	// due is when to ask again; zero for never.
	due time.Time
}

type inspector func(ctx context.Context, id string, running bool) (Details, error)

// detail fills in the details of the wanted sandboxes and their containers, asking the
// runtime only about what is new or has changed its state.
func (c *Client) detail(ctx context.Context, sandboxes []Sandbox, wanted func(Sandbox) bool) {
	var inspections errgroup.Group
	inspections.SetLimit(concurrentInspections)
	fill := func(into *Details, id string, running bool, inspect inspector) {
		c.mu.Lock()
		last, known := c.inspected[id]
		c.mu.Unlock()
		if known && last.running == running && (last.due.IsZero() || time.Now().Before(last.due)) {
			*into = last.details
			return
		}
		last.details.uninspected = last.details.uninspected || !known
		inspections.Go(func() error {
			*into = c.refresh(ctx, id, running, last.details, inspect)
			return nil
		})
	}

	listed := map[string]bool{}
	for i := range sandboxes {
		s := &sandboxes[i]
		want := wanted(*s)
		if listed[s.ID] = true; want {
			fill(&s.Details, s.ID, s.Ready, c.inspectSandbox)
		}
		for j := range s.Containers {
			member := &s.Containers[j]
			if listed[member.ID] = true; want {
				fill(&member.Details, member.ID, member.Running, c.inspectContainer)
			}
		}
	}
	_ = inspections.Wait() // None fails.

	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.inspected, func(id string, _ inspection) bool { return !listed[id] })
	for _, s := range sandboxes {
		if len(c.sandboxImages) < maxSandboxImages {
			c.sandboxImages.add(s.images...)
		}
	}
}

// anyLiveUninspected reports whether the images and logs of a live sandbox or container are unknown.
func anyLiveUninspected(sandboxes []Sandbox) bool {
	return slices.ContainsFunc(sandboxes, func(s Sandbox) bool {
		return s.Ready && s.uninspected || slices.ContainsFunc(s.Containers, func(c Container) bool { return !c.Exited && c.uninspected })
	})
}

// expire has the next list inspect a container again.
func (c *Client) expire(id string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if last, known := c.inspected[id]; known {
		last.due = time.Now()
		c.inspected[id] = last
	}
}

// refresh keeps what was known if the runtime does not answer.
func (c *Client) refresh(ctx context.Context, id string, running bool, known Details, inspect inspector) Details {
	asking, cancel := context.WithTimeout(ctx, inspectTimeout)
	defer cancel()
	details, err := inspect(asking, id, running)
	if err != nil {
		details = known
		details.uninspected = known.uninspected && status.Code(err) != codes.NotFound
	}
	if details.Layer == "" {
		details.Layer = known.Layer // Only containerd tells that of a dead container.
	}
	if !running {
		details.Cgroup = ""
	}

	next := inspection{details: details, running: running}
	switch {
	case err != nil && (asking.Err() == nil || ctx.Err() != nil):
		return details // The next list asks again.
	case err != nil:
		next.due = time.Now().Add(inspectBackoff)
	case running:
		next.due = time.Now().Add(refreshInterval)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.inspected[id] = next
	return details
}
