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
)

const (
	pollPeriod = 100 * time.Millisecond
	// agentPatience is how long a wait goes on without the agent, which may be restarting.
	agentPatience = 30 * time.Second
)

// seconds is a flag that takes a whole number of seconds, as kubectl does, or a duration.
type seconds struct{ value *time.Duration }

func (*seconds) Type() string { return "duration" }

func (s *seconds) String() string {
	if s.value == nil {
		return ""
	}
	return s.value.String()
}

func (s *seconds) Set(text string) error {
	if _, err := strconv.ParseUint(text, 10, 64); err == nil {
		text += "s"
	}
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 {
		return errors.New("it must be seconds or a duration, such as 30 or 2m, and not negative")
	}
	s.value = &d
	return nil
}

// evictionFlags are those that "evict" and "drain" share.
type evictionFlags struct {
	grace, timeout seconds
	force          bool
}

func addEvictionFlags(cmd *cobra.Command) *evictionFlags {
	f := &evictionFlags{}
	cmd.Flags().Var(&f.grace, "grace-period", "seconds, or a duration, from SIGTERM to SIGKILL; 0 becomes 1 (default: the pod's own)")
	cmd.Flags().Var(&f.timeout, "timeout", "seconds, or a duration, after which to stop waiting and exit 1 (default: none)")
	cmd.Flags().BoolVar(&f.force, "force", false, "kill at once, ask no disruption budget, and do not wait")
	return f
}

func (f *evictionFlags) order(pod string) (evictor.Order, error) {
	order := evictor.Order{Pod: pod, Grace: f.grace.value, Force: f.force}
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
	if limit := f.timeout.value; limit != nil && *limit > 0 {
		time.AfterFunc(*limit, func() { cancel(fmt.Errorf("timed out after %s", *limit)) })
	}
	return ctx, stop
}

// poller paces a wait, which no single request to the agent could last.
type poller struct{ answered time.Time }

func newPoller() *poller { return &poller{answered: time.Now()} }

// pause takes the error of the last poll, and returns one if there is to be no other.
func (p *poller) pause(ctx context.Context, err error) error {
	switch {
	case err == nil:
		p.answered = time.Now()
	case ctx.Err() == nil && (!api.Unavailable(err) || time.Since(p.answered) > agentPatience):
		return err
	}
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(pollPeriod):
		return nil
	}
}
