package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/gc"
	"github.com/evictd/evictd/internal/sys/draw"
)

func newGCCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "gc", Short: "Remove dead containers and unused images now", Args: noArguments,
		Long: `Gc has the agent remove every dead container and unused image that its settings allow,
however much room there is, and lists what went, why, and what that freed. It is for
root. The exit status is 1 if anything could not be removed.`,
	}
	client, output := addSocketFlag(cmd), addOutputFlag(cmd)
	dryRun := cmd.Flags().Bool("dry-run", false, "remove nothing; list what would go, and why the rest is spared")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		report, items, live := collectionReport{Items: []gc.Item{}}, output.progress(), &progress{out: os.Stderr}
		live.show("looking for garbage")
		err := client().Collect(cmd.Context(), *dryRun, func(item gc.Item) {
			if item.Outcome == gc.Removing {
				live.show(fmt.Sprintf("[%d removed, %s freed] removing %s %s", report.Removed, figure(eviction.Storage, &report.Freed), item.Kind, item.Name))
				return
			}
			report.add(item)
			live.show("")
			items.event("%s", describeItem(item))
		})
		if live.show(""); err == nil {
			err = output.print(report, report.drawTotals)
		}
		if err == nil && report.Failed > 0 {
			return exitError(exitFailure)
		}
		return err
	}
	return cmd
}

// collectionReport is what "gc -o json" prints.
type collectionReport struct {
	Items       []gc.Item `json:"items"`
	Removed     int       `json:"removed"`
	WouldRemove int       `json:"wouldRemove"`
	Failed      int       `json:"failed"`
	Freed       int64     `json:"freed"`
}

func (r *collectionReport) add(item gc.Item) {
	r.Items = append(r.Items, item)
	switch item.Outcome {
	case gc.Removed:
		r.Removed++
	case gc.WouldRemove:
		r.WouldRemove++
	case gc.Failed:
		r.Failed++
	}
	if item.Freed != nil {
		r.Freed += *item.Freed
	}
}

func (r *collectionReport) drawTotals(page *draw.Page) {
	totals := "Nothing to remove."
	if r.WouldRemove > 0 {
		totals = fmt.Sprintf("Dry run: %d would be removed.", r.WouldRemove)
	} else if r.Removed+r.Failed > 0 {
		totals = fmt.Sprintf("Removed %d, which freed %s.", r.Removed, figure(eviction.Storage, &r.Freed))
	}
	if r.Failed > 0 {
		totals += fmt.Sprintf(" %d failed.", r.Failed)
	}
	page.Linef("%s", totals)
}

func describeItem(item gc.Item) string {
	subject := item.Kind + " " + item.Name
	switch item.Outcome {
	case gc.Removed:
		return fmt.Sprintf("removed %s, freed %s: %s", subject, figure(eviction.Storage, item.Freed), item.Why)
	case gc.WouldRemove:
		if item.Size != nil {
			subject += ", up to " + figure(eviction.Storage, item.Size)
		}
		return fmt.Sprintf("would remove %s: %s", subject, item.Why)
	case gc.Failed:
		return fmt.Sprintf("failed on %s: %s", subject, item.Error)
	default:
		return fmt.Sprintf("spared %s: %s", subject, item.Why)
	}
}
