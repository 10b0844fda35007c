package docker

import (
	"context"
	"fmt"
	"time"

	"github.com/distribution/reference"
	"github.com/moby/moby/client"
	"golang.org/x/sync/semaphore"
)

const (
	// registryCalls bounds the calls in flight to each registry, so that one that hangs holds up no other.
	registryCalls   = 4
	registryTimeout = 10 * time.Second
)

// confirm fails unless the registry of each name has the image. With the containerd store an
// image's ID is the digest of its manifest.
func (d *daemon) confirm(ctx context.Context, id string, names []string) error {
	for _, name := range names {
		if err := d.askRegistry(ctx, id, name); err != nil {
			return fmt.Errorf("ask for %s: %w", name, err)
		}
	}
	return nil
}

// askRegistry goes through the daemon, which has the mirrors, proxies and certificates. It sends no credentials,
// so a private registry denies it.
func (d *daemon) askRegistry(ctx context.Context, id, name string) error {
	parsed, err := reference.ParseDockerRef(name)
	if err != nil {
		return err
	}
	stored, _ := d.registries.LoadOrStore(reference.Domain(parsed), semaphore.NewWeighted(registryCalls))
	calls := stored.(*semaphore.Weighted)
	if err := calls.Acquire(ctx, 1); err != nil {
		return err
	}
	defer calls.Release(1)
	ctx, cancel := context.WithTimeout(ctx, registryTimeout)
	defer cancel()
	// A tag that the registry lacks was made locally, even if the registry has the image.
	found, err := d.api.DistributionInspect(ctx, name, client.DistributionInspectOptions{})
	if err != nil || found.Descriptor.Digest.String() == id {
		return err
	}
	if _, err := d.api.DistributionInspect(ctx, repositoryOf(name)+"@"+id, client.DistributionInspectOptions{}); err != nil {
		return fmt.Errorf("it names another image there: %w", err)
	}
	return nil
}
