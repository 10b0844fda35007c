package cli

import (
	"context"
	"strings"
	"time"

	"github.com/evictd/evictd/internal/admit"
	"github.com/evictd/evictd/internal/journal"
	"github.com/evictd/evictd/internal/sys/wait"
)

// maxFailedStarts is how often a job whose turn has come goes back to the queue because the agent failed it.
const maxFailedStarts = 3

// job is one "evictd run".
type job struct {
	joinRequest
	command []string
	// waiter is nil for a job that does not queue.
	waiter  *waiter
	retries int
}

func (j *job) run(ctx context.Context) error {
	for attempt := 1; ; attempt++ {
		child, err := j.start(ctx)
		if err != nil {
			return err
		}
		if child.report == "" {
			return exitError(child.status)
		}
		mayRetry := attempt <= j.retries && !child.interrupted
		ended, err := j.end(ctx, child.report, mayRetry && child.status != 0)
		if err != nil && child.status != 0 {
			warn("warning: cannot tell whether the pod was evicted: %v", err)
		}
		if ended.Paused >= time.Second {
			warn("the job was paused for %s, for want of memory", lapse(ended.Paused))
		}
		evicted := ended.Eviction
		if evicted == nil {
			return exitError(child.status)
		}
		warn("pod %s was evicted (%s): %s", evicted.Ref, evicted.Signal, strings.TrimSpace(evicted.Message))
		// A person's order, or the job's own limit, would only end it again.
		if !mayRetry || journal.CauseOf(evicted.Signal) != journal.CauseNode {
			return exitError(exitEvicted)
		}
		warn("putting the job back in the queue, for retry %d of %d", attempt, j.retries)
		j.waiter.requeue()
	}
}

// start runs the command once, when its turn has come.
func (j *job) start(ctx context.Context) (child outcome, err error) {
	for failures := 0; ; {
		if j.waiter != nil {
			if j.Start.Ticket, err = j.waiter.awaitTurn(ctx); err != nil {
				return child, err
			}
		}
		j.LastTry = failures >= maxFailedStarts
		switch child, err = supervise(j.joinRequest, j.command); {
		case child.report != reportNotYet && child.report != reportFailed:
			return child, err
		case child.interrupted:
			return child, exitError(child.status)
		case child.report == reportFailed:
			failures++
		}
		if err := wait.Sleep(ctx, outageRetry); err != nil {
			return child, err
		}
	}
}

// end reports the command's exit. If a retry hangs on the answer, it outwaits a restart of the agent.
func (j *job) end(ctx context.Context, uid string, patient bool) (admit.Ended, error) {
	for began := time.Now(); ; {
		ended, err := j.Socket.End(ctx, uid)
		if !patient || !unreachable(err) || time.Since(began) > outageLimit || wait.Sleep(ctx, outageRetry) != nil {
			return ended, err
		}
	}
}
