package cli

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/evictd/evictd/internal/config"
	"github.com/evictd/evictd/internal/job"
	"github.com/evictd/evictd/internal/job/prepare"
	"github.com/evictd/evictd/internal/runtime/local"
)

const waitForever = "forever"

// newRunCommand sees only the command lines that [job.ParsePlain] has left to it.
func newRunCommand() *cobra.Command {
	return runCommand(func(order job.Order) error { return exitError(order.RunAfresh()) })
}

func runCommand(run func(job.Order) error) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run --name NAME [flags] -- COMMAND [ARG...]",
		Short: "Run a command as a pod that the agent may evict",
		Long: `Run asks admission, then runs the command as you, with your streams and signals, in
a cgroup of its own. TMPDIR is a scratch directory that goes with the pod, and the
pod lasts until its last process has ended. The agent may give it default requests
and limits, and charges it to your quota whatever its namespace.

Run exits as the command does; 75 if the pod is refused; 137, with the reason on
standard error, if it is evicted. With the agent down it warns and runs the command
unguarded, or with --strict exits 1.

With --wait the job queues until it fits, by priority and then by arrival. It may be
paused so that an older job can finish. Without a --request it is sized from earlier
jobs of its name or command.`,
		Example: `  evictd run --name build --request memory=2Gi --charge . -- make -j8
  evictd run --wait --retries 2 --name test -- make test
  evictd run --cleanup --name prune -- rm -rf old-workspaces`,
	}
	var spec local.Spec
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	flags.StringVar(&spec.Name, "name", "", "the pod's name (required)")
	flags.StringVar(&spec.Namespace, "namespace", job.DefaultNamespace, "the pod's namespace")
	flags.Int32Var(&spec.Priority, "priority", 0, "lower goes first; 2000000000 or more is critical, and for root only")
	flags.DurationVar(&spec.GracePeriod, "grace-period", job.DefaultGrace, "time from SIGTERM to SIGKILL under a soft threshold")
	flags.StringArrayVar(&spec.Charge, "charge", nil, "a `directory` of yours that counts as the pod's and is never deleted (repeatable)")
	requests := flags.StringArray("request", nil, "what the pod expects to use, as a `list` such as memory=1Gi,ephemeral-storage=2Gi")
	limits := flags.StringArray("limit", nil, "what the pod may use, as a `list` like that of --request")
	waiting := waitFlag{limit: job.Forever}
	flags.VarPF(&waiting, "wait", "", "queue until the job fits, for as long as it takes or for `duration`").NoOptDefVal = waitForever
	retries := flags.Uint16("retries", 0, "put the job back in the queue after an eviction, up to `N` times; implies --wait")
	cleanup := flags.Bool("cleanup", false, "run a job that makes room even on a full disk; it may write only a small allowance")
	client, strict := addSocketFlag(cmd), addStrictFlag(cmd)

	cmd.RunE = func(_ *cobra.Command, command []string) error {
		if waiting.set && len(command) > 0 {
			if _, err := time.ParseDuration(command[0]); err == nil {
				return usageError{fmt.Errorf("write --wait=%s, with an equals sign", command[0])}
			}
		}
		if err := completeSpec(&spec, *requests, *limits, command); err != nil {
			return usageError{err}
		}
		order := job.Order{Spec: job.Spec(spec), Command: command, Socket: string(client()), Strict: *strict, Cleanup: *cleanup}
		order.Queue(waiting.set, waiting.limit, *retries)
		prepare.Hash(&order)
		return run(order)
	}
	return cmd
}

// newJoinCommand is reached only with arguments that package job could not read.
func newJoinCommand() *cobra.Command {
	return &cobra.Command{
		Use: job.JoinCommand + " ORDER COMMAND [ARG...]", Hidden: true, DisableFlagParsing: true,
		RunE: func(*cobra.Command, []string) error {
			return usageError{errors.New(`this command is for "evictd run" alone`)}
		},
	}
}

func completeSpec(spec *local.Spec, requests, limits, command []string) (err error) {
	switch {
	case spec.Name == "":
		return errors.New("--name is required")
	case len(command) == 0:
		return errors.New("no command to run; give one after --")
	}
	if spec.Requests, err = config.ParseResources(strings.Join(requests, ",")); err != nil {
		return fmt.Errorf("--request: %w", err)
	}
	if spec.Limits, err = config.ParseResources(strings.Join(limits, ",")); err != nil {
		return fmt.Errorf("--limit: %w", err)
	}
	if err := prepare.Charges(spec.Charge); err != nil {
		return err
	}
	return spec.Validate()
}

// waitFlag is --wait, with or without a duration.
type waitFlag struct {
	set   bool
	limit time.Duration
}

func (*waitFlag) Type() string { return "duration" }

func (w *waitFlag) String() string {
	if w.set && w.limit != job.Forever {
		return w.limit.String()
	}
	return ""
}

func (w *waitFlag) Set(text string) (err error) {
	if w.set, w.limit = true, job.Forever; text == waitForever {
		return nil
	}
	if w.limit, err = time.ParseDuration(text); err != nil || w.limit < 0 {
		return errors.New("write a duration such as 30s or 2h, or --wait alone for no limit")
	}
	return nil
}
