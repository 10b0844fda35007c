package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/evictd/evictd/admission"
	"github.com/evictd/evictd/internal/api"
	"github.com/evictd/evictd/internal/manifest"
	"github.com/evictd/evictd/pod"
)

func newAdmitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "admit [-f POD.yaml]",
		Short: "Ask whether the node takes a new pod",
		Long: `Admit gives the verdict for a Pod manifest, or with none for a best-effort pod.
It exits 0 if the pod is admitted and 75 if it is refused. With the agent down it
warns and exits 0, or with --strict 1. In a unit, ExecCondition=evictd admit skips
the start while the node is under pressure.`,
		Args: noArguments,
	}
	file := cmd.Flags().StringP("filename", "f", "", "a Pod manifest in YAML or JSON, or - for standard input")
	client, strict, output := addSocketFlag(cmd), addStrictFlag(cmd), addOutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		candidate, err := readCandidate(*file)
		if err != nil {
			return usageError{err}
		}
		verdict, err := client().Admit(cmd.Context(), candidate)
		if api.Unavailable(err) && !*strict {
			warn("warning: admitting without a verdict: %v", err)
			verdict = admission.Verdict{Admit: true}
		} else if err != nil {
			return err
		}

		if output.isJSON() {
			err = printJSON(cmd.OutOrStdout(), verdict)
		} else {
			_, err = fmt.Fprintln(cmd.OutOrStdout(), describeVerdict(verdict))
		}
		if err == nil && !verdict.Admit {
			return exitError(exitRefused)
		}
		return err
	}
	return cmd
}

func readCandidate(path string) (pod.Pod, error) {
	switch path {
	case "":
		return pod.Pod{Ref: pod.Ref{Name: "best-effort", Namespace: "default"}, QoS: pod.BestEffort}, nil
	case "-":
		return manifest.Read("standard input", os.Stdin)
	}
	file, err := os.Open(path)
	if err != nil {
		return pod.Pod{}, err
	}
	defer func() { _ = file.Close() }()
	return manifest.Read(path, file)
}

func describeVerdict(verdict admission.Verdict) string {
	switch message := strings.TrimSpace(verdict.Message); {
	case !verdict.Admit:
		return "Pod was rejected: " + message
	case message != "":
		return "Pod was admitted, since this is a dry run: " + message
	default:
		return "Pod was admitted."
	}
}
