package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/evictd/evictd/internal/admit"
	"github.com/evictd/evictd/internal/config"
	"github.com/evictd/evictd/internal/runtime/local"
)

// The statuses that shells give to a command which could not be started.
const (
	exitCannotExecute = 126
	exitNotFound      = 127
)

func newRunCommand() *cobra.Command {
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
	flags.StringVar(&spec.Namespace, "namespace", "default", "the pod's namespace")
	flags.Int32Var(&spec.Priority, "priority", 0, "lower goes first; 2000000000 or more is critical, and for root only")
	flags.DurationVar(&spec.GracePeriod, "grace-period", 30*time.Second, "time from SIGTERM to SIGKILL under a soft threshold")
	flags.StringArrayVar(&spec.Charge, "charge", nil, "a `directory` of yours that counts as the pod's and is never deleted (repeatable)")
	requests := flags.StringArray("request", nil, "what the pod expects to use, as a `list` such as memory=1Gi,ephemeral-storage=2Gi")
	limits := flags.StringArray("limit", nil, "what the pod may use, as a `list` like that of --request")
	var waiting waitFlag
	flags.VarPF(&waiting, "wait", "", "queue until the job fits, for as long as it takes or for `duration`").NoOptDefVal = waitForever
	retries := flags.Uint16("retries", 0, "put the job back in the queue after an eviction, up to `N` times; implies --wait")
	cleanup := flags.Bool("cleanup", false, "run a job that makes room even on a full disk; it may write only a small allowance")
	client, strict := addSocketFlag(cmd), addStrictFlag(cmd)

	cmd.RunE = func(cmd *cobra.Command, command []string) error {
		if waiting.set && len(command) > 0 {
			if _, err := time.ParseDuration(command[0]); err == nil {
				return usageError{fmt.Errorf("write --wait=%s, with an equals sign", command[0])}
			}
		}
		if err := completeSpec(&spec, *requests, *limits, command); err != nil {
			return usageError{err}
		}
		if _, err := lookPath(command[0]); err != nil {
			return err
		}
		j := job{joinRequest: joinRequest{Start: admit.StartRequest{Spec: spec, Cleanup: *cleanup}, Socket: client(), Strict: *strict}, command: command}
		// A clean-up must not queue behind the jobs that wait for the room it makes.
		if (waiting.set || *retries > 0) && !*cleanup {
			j.waiter, j.retries = newWaiter(waiting, j.Socket, *strict, spec, command), int(*retries)
		}
		return j.run(cmd.Context())
	}
	return cmd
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
	for i, directory := range spec.Charge {
		if spec.Charge[i], err = resolveDirectory(directory); err != nil {
			return fmt.Errorf("--charge %q: %w", directory, err)
		}
	}
	return spec.Validate()
}

// resolveDirectory follows links as the caller, so that the agent need follow none.
func resolveDirectory(path string) (string, error) {
	if info, err := os.Stat(path); err != nil {
		return "", errors.Unwrap(err)
	} else if !info.IsDir() {
		return "", errors.New("not a directory")
	}
	if !filepath.IsAbs(path) {
		here, err := os.Getwd()
		if err != nil {
			return "", err
		}
		// Joining would drop "..", which after a link leads elsewhere.
		path = here + "/" + path
	}
	return filepath.EvalSymlinks(path)
}

// lookPath finds a command as a shell would, and fails as one does.
func lookPath(name string) (string, error) {
	path, err := exec.LookPath(name)
	if err == nil || errors.Is(err, exec.ErrDot) {
		return path, nil
	}
	return "", cannotRun(name, errors.Unwrap(err))
}

func cannotRun(name string, err error) error {
	warn("cannot run %q: %v", name, err)
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return exitError(exitNotFound)
	}
	return exitError(exitCannotExecute)
}
