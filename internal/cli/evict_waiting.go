package cli

import (
	"context"
	"errors"
	"fmt"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/evictd/evictd/internal/api"
	"github.com/evictd/evictd/internal/evictor"
	"github.com/evictd/evictd/internal/sys/wait"
)

const (
	pollInterval = 100 * time.Millisecond
	// restartTimeout is how long a wait goes on without the agent, which may be restarting.
	restartTimeout = 30 * time.Second
)

// parseSeconds sets a flag that takes a whole number of seconds, as kubectl does, or a duration.
func parseSeconds(into **time.Duration) func(string) error {
	return func(text string) error {
		if _, err := strconv.ParseUint(text, 10, 64); err == nil {
			text += "s"
		}
		d, err := time.ParseDuration(text)
		if err != nil || d < 0 {
			return errors.New("it must be seconds or a duration, such as 30 or 2m, and not negative")
		}
		*into = &d
		return nil
	}
}

// withOrder completes "evict" or "drain" with the flags that they share. The context that it gives
// to run ends at the timeout or at a signal, with that as its cause.
func withOrder(cmd *cobra.Command, run func(context.Context, evictor.Order) error) *cobra.Command {
	var order evictor.Order
	timeout := new(time.Duration)
	cmd.Flags().Func("grace-period", "seconds, or a `duration`, from SIGTERM to SIGKILL; 0 becomes 1 (default: the pod's own)", parseSeconds(&order.Grace))
	cmd.Flags().Func("timeout", "seconds, or a `duration`, after which to stop waiting and exit 1 (default: none)", parseSeconds(&timeout))
	cmd.Flags().BoolVar(&order.Force, "force", false, "kill at once, ask no disruption budget, and do not wait")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		order.Pod = cmd.Flags().Arg(0)
		if err := api.ValidateOrder(order); err != nil {
			return usageError{err}
		}
		ctx, cancel := context.WithCancelCause(cmd.Context())
		signalled, stop := signal.NotifyContext(ctx, syscall.SIGINT, syscall.SIGTERM)
		defer stop()
		context.AfterFunc(signalled, func() { cancel(errors.New("interrupted")) })
		if *timeout > 0 {
			time.AfterFunc(*timeout, func() { cancel(fmt.Errorf("timed out after %s", *timeout)) })
		}
		return run(ctx, order)
	}
	return cmd
}

// pollAgent calls poll until it is done, or has an error other than a brief absence of the agent.
func pollAgent(ctx context.Context, poll func() (done bool, err error)) error {
	for answered := time.Now(); ; {
		switch done, err := poll(); {
		case done:
			return err
		case err == nil:
			answered = time.Now()
		case ctx.Err() == nil && (!api.Unavailable(err) || time.Since(answered) > restartTimeout):
			return err
		}
		if wait.Sleep(ctx, pollInterval) != nil {
			return context.Cause(ctx)
		}
	}
}
