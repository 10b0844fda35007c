package cli

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/gc"
	"github.com/evictd/evictd/internal/sys/draw"
)

func newGCCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "gc", Short: "Remove dead containers and unused images now", Args: noArguments,
		Long: `Gc has the agent remove every dead container and unused image that its settings allow,
however much room there is, and lists what went, why, and what that freed. It ends with
what it left, and what would take that. It is for root. The exit status is 1 if anything
could not be removed.`,
	}
	client, output := addSocketFlag(cmd), addOutputFlag(cmd)
	dryRun := cmd.Flags().Bool("dry-run", false, "remove nothing; list what would go, and why the rest is spared")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		report, items, live := collectionReport{Items: []gc.Item{}, Left: []gc.Remainder{}}, output.progress(), &progress{out: os.Stderr}
		live.show("looking for garbage")
		left, err := client().Collect(cmd.Context(), *dryRun, func(item gc.Item) {
			if item.Outcome == gc.Removing {
				live.show(fmt.Sprintf("[%d removed, %s freed] removing %s %s", report.Removed, figure(eviction.Storage, &report.Freed), item.Kind, item.Name))
				return
			}
			report.add(item)
			live.show("")
			items.event("%s", describeItem(item))
		})
		report.Left = append(report.Left, left...)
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
	Items       []gc.Item      `json:"items"`
	Removed     int            `json:"removed"`
	WouldRemove int            `json:"wouldRemove"`
	Failed      int            `json:"failed"`
	Freed       int64          `json:"freed"`
	Left        []gc.Remainder `json:"left"`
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
	drawRemainders(page, r.Left)
}

func drawRemainders(page *draw.Page, all []gc.Remainder) {
	for i, left := range all {
		if i == 0 || left.Runtime != all[i-1].Runtime {
			page.Gap()
			page.Linef("Left in %s:", left.Runtime)
		}
		if left.Kind == gc.KindRuntime {
			page.Sayf(2, "perhaps more, which %q shows: %s", left.Remedy, left.Why)
			continue
		}
		page.Sayf(2, "%s", describeRemainder(left))
		page.Sayf(4, "needs %s", left.Remedy)
	}
}

func describeRemainder(left gc.Remainder) string {
	text := fmt.Sprintf("%d %s", left.Count, left.Kind)
	switch {
	case left.Kind == gc.KindBuildCache:
		text = "build cache"
	case left.Count != 1 && left.Kind == gc.KindSandbox:
		text += "es"
	case left.Count != 1:
		text += "s"
	}
	if text += " " + left.Why; left.Size != nil && left.Kind == gc.KindImage {
		text += ", up to " + figure(eviction.Storage, left.Size)
	} else if left.Size != nil {
		text += ", " + figure(eviction.Storage, left.Size)
	}
	if len(left.Names) == 0 {
		return text
	}
	if text += ": " + strings.Join(left.Names, ", "); left.Count > len(left.Names) {
		text += fmt.Sprintf(" and %d more", left.Count-len(left.Names))
	}
	return text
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
