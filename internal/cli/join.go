package cli

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"github.com/evictd/evictd/admission"
	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/admit"
	"github.com/evictd/evictd/internal/api"
)

// joinCommand is the child's side of "run". The agent moves only the very process
// that calls it, so the child asks for itself, and then becomes the user's command.
const joinCommand = "__join"

// The child reports its pod's UID, or one of these if the job is to go back to the queue.
const (
	reportNotYet = "not-yet"
	reportFailed = "failed"
)

// joinRequest is what "run" hands to the child that becomes the pod.
type joinRequest struct {
	Start  admit.StartRequest
	Socket api.Client
	Strict bool
	// LastTry means that a failure of the agent is no longer a reason to go back to the queue.
	LastTry bool
	// Report is the descriptor on which the child reports.
	Report int
}

func newJoinCommand() *cobra.Command {
	return &cobra.Command{
		Use: joinCommand + " ORDER COMMAND [ARG...]", Hidden: true, DisableFlagParsing: true, Args: cobra.MinimumNArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			var o joinRequest
			if err := json.Unmarshal([]byte(args[0]), &o); err != nil {
				return usageError{err}
			}
			if err := join(cmd.Context(), o); err != nil {
				return err
			}
			_ = unix.Close(o.Report)
			return execCommand(args[1:])
		},
	}
}

// execCommand replaces this process with the command, and returns only if it cannot.
func execCommand(command []string) error {
	path, err := lookPath(command[0])
	if err != nil {
		return err
	}
	if err = unix.Exec(path, command, os.Environ()); errors.Is(err, unix.ENOEXEC) {
		// A script with no "#!" line is the shell's, as for execvp.
		_ = unix.Exec("/bin/sh", append([]string{"sh", "--", path}, command[1:]...), os.Environ())
	}
	return cannotRun(command[0], err)
}

// pressureAdvice says what a user can do about a rejection for pressure.
func pressureAdvice(rejection admission.Verdict) string {
	const when = ` "evictd status" shows what it takes to clear, and --wait queues until the pod fits.`
	switch eviction.ConditionType(rejection.Reason) {
	case eviction.MemoryPressure:
		return when + " Under memory pressure alone, a pod with --request memory=SIZE is admitted."
	case eviction.DiskPressure:
		return when + " A job that makes room can run with --cleanup."
	case eviction.PIDPressure:
		return when
	default:
		return ""
	}
}

func join(ctx context.Context, o joinRequest) error {
	started, err := o.Socket.Start(ctx, o.Start)
	switch queued := o.Start.Ticket != ""; {
	case queued && unreachable(err) && !o.LastTry:
		_, _ = unix.Write(o.Report, []byte(reportFailed))
		return exitError(exitFailure)
	case queued && err == nil && started.Pod == nil: // The queue says why, and whether for good.
		_, _ = unix.Write(o.Report, []byte(reportNotYet))
		return exitError(exitRejected)
	case api.Unavailable(err) && !o.Strict:
		warn("warning: running the command unguarded: %v", err)
		return nil
	case err != nil:
		return err
	case started.Pod == nil:
		warn("%s%s", describeVerdict(started.Verdict), pressureAdvice(started.Verdict))
		return exitError(exitRejected)
	case started.Verdict.Message != "":
		warn("warning: %s", describeVerdict(started.Verdict))
	}
	// If the parent has gone, the command runs all the same.
	_, _ = unix.Write(o.Report, []byte(started.Pod.UID))

	if started.Pod.Warning != "" {
		warn("warning: %s", strings.TrimSpace(started.Pod.Warning))
		return nil
	}
	if err := unix.Access(started.Pod.Scratch, unix.W_OK|unix.X_OK); err != nil {
		warn("warning: leaving TMPDIR as it is, since you cannot use %s: %v", started.Pod.Scratch, err)
		return nil
	}
	return os.Setenv("TMPDIR", started.Pod.Scratch)
}
