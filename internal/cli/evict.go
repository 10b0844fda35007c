package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"github.com/evictd/evictd/internal/api"
	"github.com/evictd/evictd/internal/evictor"
	"github.com/evictd/evictd/internal/sys/apierror"
	"github.com/evictd/evictd/internal/sys/draw"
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
	}
	flags := addEvictionFlags(cmd)
	client, output := addSocketFlag(cmd), addOutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) != 1 || args[0] == "" {
			return usageError{errors.New(`name one pod; "evictd status" lists them`)}
		}
		order, err := flags.order(args[0])
		if err != nil {
			return err
		}
		ctx, stop := flags.context(cmd.Context())
		defer stop()
		begun, err := client().Evict(ctx, order)
		switch {
		case codeOf(err) == http.StatusTooManyRequests:
			return fmt.Errorf("%w\ntry again later, or kill it regardless with --force", err)
		case err != nil && ctx.Err() != nil:
			return fmt.Errorf("%w before the agent answered; the eviction may have begun", context.Cause(ctx))
		case err != nil:
			return err
		}

		out, wait := cmd.OutOrStdout(), !order.Force && !begun.DryRun
		if output.isJSON() {
			out = io.Discard
		}
		say(out, "%s", describeEviction(begun))
		if wait {
			if err := awaitDeparture(ctx, client(), begun.UID); err != nil {
				return fmt.Errorf("%w; the eviction of %s goes on", err, begun.Ref)
			}
			say(out, "Evicted %s.", begun.Ref)
		}
		if !output.isJSON() {
			return nil
		}
		return printJSON(cmd.OutOrStdout(), struct {
			evictor.Receipt
			evictor.Departure
		}{begun, evictor.Departure{Gone: wait}})
	}
	return cmd
}

// say prints a line. One that nobody reads is no reason to stop halfway.
func say(out io.Writer, format string, args ...any) {
	_, _ = fmt.Fprintln(out, draw.Printable(fmt.Sprintf(format, args...)))
}

// codeOf returns the HTTP status of the agent's answer, or 0 if there was none.
func codeOf(err error) int {
	if answered, ok := errors.AsType[*apierror.Error](err); ok {
		return answered.Code
	}
	return 0
}

func describeEviction(begun evictor.Receipt) string {
	switch {
	case begun.DryRun:
		return fmt.Sprintf("Would evict %s, but the agent is in a dry run.", begun.Ref)
	case begun.GraceSeconds == 0:
		return fmt.Sprintf("Killing %s.", begun.Ref)
	default:
		return fmt.Sprintf("Evicting %s, with a grace of %s.", begun.Ref, time.Duration(begun.GraceSeconds*float64(time.Second)))
	}
}

func awaitDeparture(ctx context.Context, client api.Client, uid string) error {
	for p := newPoller(); ; {
		departure, err := client.Departure(ctx, uid)
		if departure.Gone {
			return nil
		}
		if err := p.pause(ctx, err); err != nil {
			return err
		}
	}
}
