package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/evictd/evictd/internal/admit"
	"github.com/evictd/evictd/internal/evictor"
	"github.com/evictd/evictd/internal/monitor"
	"github.com/evictd/evictd/internal/sys/draw"
)

func newDrainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "drain", Short: "Close the node to new pods, and evict those that it has", Args: noArguments,
		Long: `Drain closes admission, evicts every pod at once, and waits until all are gone. It
leaves critical, static, protected and DaemonSet pods, and says so. While a disruption
budget refuses, it tries again every 5 seconds.

The node stays closed until "evictd undrain", also after a timeout, an interrupt or a
reboot. Only root may drain.`,
		Example: `  evictd drain --timeout 10m && reboot`,
	}
	client, output := addSocketFlag(cmd), addOutputFlag(cmd)
	return withOrder(cmd, func(ctx context.Context, order evictor.Order) error {
		// Closing is not interrupted, so that it is known whether the node is closed.
		state, err := client().Cordon(cmd.Context())
		if err != nil {
			return err
		}
		warnIfUnsaved(state)

		progress := output.progress()
		if state.DryRun {
			progress.event("The agent is in a dry run: the node is not closed, and no pod is evicted.")
		} else {
			progress.event("Closed the node to new pods.")
		}
		order.Drain = true
		report, failure := drain(ctx, client(), order, state, progress)
		for _, left := range report.Left {
			progress.event("Left %s: %s.", left.Ref, left.Why)
		}
		if report.Drained && !report.DryRun {
			progress.event(`The node is drained: %d evicted, %d left. "evictd undrain" opens it again.`, len(report.Evicted), len(report.Left))
		}
		return errors.Join(output.print(report, nil), describeFailure(failure, report))
	})
}

func describeFailure(failure error, report drainReport) error {
	if failure == nil {
		return nil
	}
	lines := []error{fmt.Errorf("the drain did not finish: %w", failure)}
	for _, p := range report.Remaining {
		lines = append(lines, errors.New(draw.Printable(fmt.Sprintf("%s remains: %s", p.Ref, p.Why))))
	}
	for _, runtime := range report.Silent {
		lines = append(lines, errors.New(draw.Printable(describeSilence(runtime))))
	}
	if report.Closed {
		lines = append(lines, errors.New(`the node stays closed to new pods until "evictd undrain"`))
	}
	return errors.Join(lines...)
}

func describeSilence(runtime monitor.Source) string {
	return fmt.Sprintf("the runtime %s does not answer, and may have more pods: %s", runtime.Name, runtime.Error)
}

func warnIfUnsaved(state admit.Drain) {
	if state.Unsaved != "" {
		warn("warning: a reboot would undo this until the agent can save it, which it keeps trying: %s", state.Unsaved)
	}
}

func newUndrainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "undrain", Short: "Open a drained node to new pods", Args: noArguments,
		Long: `Undrain opens admission again, and ends a drain that is under way. Evictions that
have begun go on, and no evicted pod is started again. A node under pressure goes on
refusing pods, and undrain says so. Only root may undrain.`,
	}
	client, output := addSocketFlag(cmd), addOutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		state, err := client().Uncordon(cmd.Context())
		if err != nil {
			return err
		}
		warnIfUnsaved(state)
		report := undrainReport{Closed: state.Drained != nil, Refusing: state.Refusing}
		return output.print(report, report.draw)
	}
	return cmd
}

// undrainReport is what "undrain -o json" prints. Closed is about the drain alone.
type undrainReport struct {
	Closed   bool   `json:"closed"`
	Refusing string `json:"refusing,omitempty"`
}

func (r undrainReport) draw(page *draw.Page) {
	if r.Refusing == "" {
		page.Linef("The node is open to new pods.")
		return
	}
	page.Linef("The drain is lifted, but the node still refuses pods: %s", r.Refusing)
	page.Linef(`"evictd status" says what stands in the way.`)
}
