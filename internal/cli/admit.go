package cli

import (
	"errors"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/evictd/evictd/admission"
	"github.com/evictd/evictd/internal/admit"
	"github.com/evictd/evictd/internal/api"
	"github.com/evictd/evictd/internal/job"
	"github.com/evictd/evictd/internal/manifest"
	"github.com/evictd/evictd/internal/sys/draw"
	"github.com/evictd/evictd/pod"
)

// admitReport is what "admit -o json" prints. A rejection has a reason, and a failure an error.
type admitReport struct {
	admit.Admission
	Error string `json:"error,omitempty"`
}

func newAdmitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "admit [-f POD.yaml]",
		Short: "Ask whether the node takes a new pod",
		Long: `Admit gives the verdict for a Pod manifest, or with none for a best-effort pod.
It exits 0 if the pod is admitted and 75 if it is refused. With the agent down, or
unable to check, it warns and exits 0, or with --strict 1. In a unit,
ExecCondition=evictd admit skips the start while the node is under pressure.

When root gives a manifest, the pod's quota is kept for it for a short while.`,
		Args: noArguments,
	}
	file := cmd.Flags().StringP("filename", "f", "", "a Pod manifest in YAML or JSON, or - for standard input")
	onlyAsk := cmd.Flags().Bool("no-reserve", false, "only ask, and keep no quota for the pod")
	client, strict, output := addSocketFlag(cmd), addStrictFlag(cmd), addOutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		candidate, err := readCandidate(*file)
		if err != nil {
			return usageError{err}
		}
		answer, failure := client().Admit(cmd.Context(), admit.Application{Candidate: candidate, Reserve: *file != "" && !*onlyAsk})
		report := admitReport{Admission: answer}
		if failure != nil {
			report.Error = failure.Error()
		}
		if api.Unavailable(failure) && !*strict {
			warn("warning: admitting without a verdict: %v", failure)
			report.Admit = true
		} else if failure != nil {
			return errors.Join(failure, output.print(report, nil))
		}
		if err = output.print(report, report.draw); err == nil && !report.Admit {
			return exitError(exitRejected)
		}
		return err
	}
	return cmd
}

func readCandidate(path string) (admission.Candidate, error) {
	switch path {
	case "":
		return admission.Candidate{Pod: pod.Pod{Ref: pod.Ref{Name: "best-effort", Namespace: "default"}, QoS: pod.BestEffort}, Sandbox: true}, nil
	case "-":
		return manifest.Read("standard input", os.Stdin)
	}
	file, err := os.Open(path)
	if err != nil {
		return admission.Candidate{}, err
	}
	defer func() { _ = file.Close() }()
	return manifest.Read(path, file)
}

func (r admitReport) draw(page *draw.Page) {
	page.Linef("%s", describeVerdict(r.Verdict))
	for _, d := range r.Defaults {
		page.Linef("Container %.80q is judged with the default %s %s of %s.", d.Container, d.Resource, d.Kind, d.Resource.Format(d.Bytes))
	}
	if r.ReservedSeconds > 0 {
		page.Linef("Its quota is reserved for %s.", time.Duration(r.ReservedSeconds)*time.Second)
	}
}

func describeVerdict(verdict admission.Verdict) string {
	return draw.Printable(job.DescribeVerdict(verdict.Admit, verdict.Message))
}
