package cli

import (
	"context"
	"fmt"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/evictd/evictd/internal/evictor"
	"github.com/evictd/evictd/internal/sys/apierror"
)

func newEvictCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "evict POD",
		Short: "Evict a pod, and wait until it is gone",
		Long: `Evict asks a pod to end, kills it when its grace is over, and waits until it is gone.
POD is NAME, NAMESPACE/NAME, or a UID or container ID, or its first 4 or more characters.

It exits 1 if a disruption budget refuses. Critical, static and protected pods are
refused even with --force. Users other than root may evict only their own local pods.`,
		Example: `  evictd evict ci/build --grace-period 10`,
		Args:    argumentsThat(func(args []string) bool { return len(args) == 1 && args[0] != "" }, `name one pod; "evictd status" lists them`),
	}
	client, output := addSocketFlag(cmd), addOutputFlag(cmd)
	return withOrder(cmd, func(ctx context.Context, order evictor.Order) error {
		begun, err := client().Evict(ctx, order)
		switch {
		case apierror.Code(err) == http.StatusTooManyRequests:
			return fmt.Errorf("%w\ntry again later, or kill it regardless with --force", err)
		case err != nil && ctx.Err() != nil:
			return fmt.Errorf("%w before the agent answered; the eviction may have begun", context.Cause(ctx))
		case err != nil:
			return err
		}

		progress, waits := output.progress(), !order.Force && !begun.DryRun
		progress.event("%s", describeEviction(begun))
		if waits {
			if err := pollAgent(ctx, func() (bool, error) {
				departure, err := client().Departure(ctx, begun.UID)
				return departure.Gone, err
			}); err != nil {
				return fmt.Errorf("%w; the eviction of %s goes on", err, begun.Ref)
			}
			progress.event("Evicted %s.", begun.Ref)
		}
		return output.print(struct {
			evictor.Receipt
			evictor.Departure
		}{begun, evictor.Departure{Gone: waits}}, nil)
	})
}

func describeEviction(begun evictor.Receipt) string {
	switch {
	case begun.DryRun:
		return fmt.Sprintf("Would evict %s, but the agent is in a dry run.", begun.Ref)
	case begun.GraceSeconds == 0:
		return fmt.Sprintf("Killing %s.", begun.Ref)
	default:
		return fmt.Sprintf("Evicting %s, with a grace of %s.", begun.Ref, duration(begun.GraceSeconds))
	}
}
