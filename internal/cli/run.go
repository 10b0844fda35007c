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

	"github.com/evictd/evictd/internal/api"
	"github.com/evictd/evictd/internal/config"
	"github.com/evictd/evictd/internal/runtime/local"
)

// The statuses that shells give to a command which could not be started.
const (
	exitCannotExecute = 126
	exitNotFound      = 127
)

// joinRequest is what "run" hands to the child that becomes the pod.
type joinRequest struct {
	Spec   local.Spec
	Socket api.Client
	Strict bool
	// Report is the descriptor on which the child gives the pod's UID.
	Report int
}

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
unguarded, or with --strict exits 1.`,
		Example: `  evictd run --name build --request memory=2Gi --charge . -- make -j8`,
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
	client, strict := addSocketFlag(cmd), addStrictFlag(cmd)

	cmd.RunE = func(cmd *cobra.Command, command []string) error {
		if err := completeSpec(&spec, *requests, *limits, command); err != nil {
			return usageError{err}
		}
		if _, err := lookPath(command[0]); err != nil {
			return err
		}
		uid, status, err := supervise(joinRequest{Spec: spec, Socket: client(), Strict: *strict}, command)
		if err != nil {
			return err
		}
		if uid == "" {
			return exitError(status)
		}
		switch ended, err := client().End(cmd.Context(), uid); {
		case err != nil && status != 0:
			warn("warning: cannot tell whether the pod was evicted: %v", err)
		case ended.Eviction != nil:
			warn("pod %s was evicted (%s): %s", ended.Eviction.Ref, ended.Eviction.Signal, strings.TrimSpace(ended.Eviction.Message))
			status = exitEvicted
		}
		return exitError(status)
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
