package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"github.com/evictd/evictd/admission"
	"github.com/evictd/evictd/internal/admit"
	"github.com/evictd/evictd/internal/runtime/docker"
)

func newGateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "gate [flags] -- RUNC-ARGUMENTS",
		Short: "Stand in for runc, and refuse containers under pressure or over a limit",
		Long: `Gate is an OCI runtime for Docker and Podman to call. It asks admission for each
container that starts or has its memory changed, and then becomes runc. Every other
command goes straight to runc. With no verdict in time, the container starts.`,
		Args: argumentsThat(func(args []string) bool { return len(args) > 0 }, "gate is for a container daemon to call, with runc's arguments after --"),
	}
	runc := cmd.Flags().String("runc", "runc", "the `program` that does the work, such as crun")
	endpoint := cmd.Flags().String("docker-endpoint", "unix:///run/docker.sock", "`endpoint` of the dockerd that calls, where labels are looked up")
	timeout := cmd.Flags().Duration("timeout", 2*time.Second, "longest wait for a verdict")
	client := addSocketFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, cancel := context.WithTimeout(cmd.Context(), *timeout)
		defer cancel()
		// A failure is not printed, since standard error is the container's.
		if call, application := applicationOf(ctx, args, strings.TrimPrefix(*endpoint, "unix://")); application != nil {
			if answer, err := client().Admit(ctx, *application); err == nil && !answer.Admit {
				rejection := describeVerdict(answer.Verdict)
				return errors.Join(errors.New(rejection), call.LogRejection("evictd: "+rejection))
			}
		}
		return execRuntime(*runc, args)
	}
	return cmd
}

// applicationOf returns what to ask the agent about a call of runc, if anything.
func applicationOf(ctx context.Context, args []string, dockerSocket string) (docker.Creation, *admit.Application) {
	if update, updates := docker.ParseUpdate(args); updates {
		if request, limit, err := update.Memory(); err == nil && max(request, limit) > 0 {
			return update.Creation, &admit.Application{ID: update.ID(), Reserve: true, Resize: &admit.Resize{Request: request, Limit: limit}}
		}
	}
	if creation, creates := docker.ParseCreation(args); creates {
		// The daemon would know nothing of a default that was put in the bundle.
		if candidate, err := creation.Candidate(ctx, dockerSocket); err == nil && candidate.Start != docker.Unjudged {
			return creation, &admit.Application{
				Candidate: admission.Candidate{Pod: candidate.Pod, Fixed: true}, ID: creation.ID(), Reserve: true, Existing: candidate.Start == docker.Again,
				Container: &admit.Container{Labels: candidate.Labels, Service: candidate.Service},
			}
		}
	}
	return docker.Creation{}, nil
}

// execRuntime looks in the usual places too, as Podman gives its runtime no PATH for some commands.
func execRuntime(program string, args []string) error {
	path, err := exec.LookPath(program)
	for _, directory := range []string{"/usr/local/sbin/", "/usr/local/bin/", "/usr/sbin/", "/usr/bin/"} {
		if err != nil && !strings.Contains(program, "/") {
			path, err = exec.LookPath(directory + program)
		}
	}
	if err != nil {
		return fmt.Errorf("cannot find the OCI runtime %q: give its path with --runc", program)
	}
	return fmt.Errorf("run %s: %w", path, unix.Exec(path, append([]string{path}, args...), os.Environ()))
}
