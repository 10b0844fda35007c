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

// evictionFlags are those that "evict" and "drain" share. A duration that is not given is nil.
type evictionFlags struct {
	grace, timeout *time.Duration
	force          bool
}

func addEvictionFlags(cmd *cobra.Command) *evictionFlags {
	f := &evictionFlags{}
	cmd.Flags().Func("grace-period", "seconds, or a `duration`, from SIGTERM to SIGKILL; 0 becomes 1 (default: the pod's own)", parseSeconds(&f.grace))
	cmd.Flags().Func("timeout", "seconds, or a `duration`, after which to stop waiting and exit 1 (default: none)", parseSeconds(&f.timeout))
	cmd.Flags().BoolVar(&f.force, "force", false, "kill at once, ask no disruption budget, and do not wait")
	return f
}

func (f *evictionFlags) order(pod string) (evictor.Order, error) {
	order := evictor.Order{Pod: pod, Grace: f.grace, Force: f.force}
	if err := api.ValidateOrder(order); err != nil {
		return order, usageError{err}
	}
	return order, nil
}

// context ends at the timeout or at a signal, with that as its cause.
func (f *evictionFlags) context(parent context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(parent)
	signalled, stop := signal.NotifyContext(ctx, syscall.SIGINT, syscall.SIGTERM)
	context.AfterFunc(signalled, func() { cancel(errors.New("interrupted")) })
	if limit := f.timeout; limit != nil && *limit > 0 {
		time.AfterFunc(*limit, func() { cancel(fmt.Errorf("timed out after %s", *limit)) })
	}
	return ctx, stop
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
