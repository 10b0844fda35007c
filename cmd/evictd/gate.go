package main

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
	"github.com/evictd/evictd/internal/api"
	"github.com/evictd/evictd/internal/runtime/docker"
)

func newGateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "gate [flags] -- RUNC-ARGUMENTS",
		Short: "Stand in for runc, and refuse new containers under pressure",
		Long: `Gate is an OCI runtime for Docker and Podman to call. It asks admission for each
container that starts for the first time, and then becomes runc. Every other command
goes straight to runc. With no verdict in time, the container starts.`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return usageError{errors.New("gate is for a container daemon to call, with runc's arguments after --")}
			}
			return nil
		},
	}
	runc := cmd.Flags().String("runc", "runc", "the `program` that does the work, such as crun")
	endpoint := cmd.Flags().String("docker-endpoint", "unix:///run/docker.sock", "`endpoint` of the dockerd that calls, where labels are looked up")
	timeout := cmd.Flags().Duration("timeout", 2*time.Second, "longest wait for a verdict")
	client := addSocketFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if creation, creates := docker.ParseCreation(args); creates {
			ctx, cancel := context.WithTimeout(cmd.Context(), *timeout)
			defer cancel()
			// A failure goes unsaid, since standard error is the container's.
			if verdict, err := judge(ctx, creation, strings.TrimPrefix(*endpoint, "unix://"), client()); err == nil && !verdict.Admit {
				refusal := describeVerdict(verdict)
				return errors.Join(errors.New(refusal), creation.LogRefusal("evictd: "+refusal))
			}
		}
		return becomeRuntime(*runc, args)
	}
	return cmd
}

func judge(ctx context.Context, creation docker.Creation, dockerSocket string, agent api.Client) (admission.Verdict, error) {
	candidate, isNew, err := creation.Candidate(ctx, dockerSocket)
	if err != nil || !isNew {
		return admission.Verdict{Admit: true}, err
	}
	answer, err := agent.Admit(ctx, api.Application{Candidate: admission.Candidate{Pod: candidate}})
	return answer.Verdict, err
}

// becomeRuntime looks in the usual places too, as Podman gives its runtime no PATH for some commands.
func becomeRuntime(program string, args []string) error {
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
