package cli

import (
	"cmp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/evictd/evictd/internal/journal"
	"github.com/evictd/evictd/internal/sys/draw"
)

func newHistoryCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "history", Short: "List past evictions and removals, oldest first", Args: noArguments,
		Long: `History lists the last 1000 evictions and removals, oldest first. Removals push
out no eviction once they are half of it. With -o json each eviction also has the
readings and the ranking that led to it.`,
	}
	client := addSocketFlag(cmd)
	return withReport(cmd, drawHistory, func([]string) ([]journal.Record, error) { return client().History(cmd.Context()) })
}

func drawHistory(page *draw.Page, records []journal.Record) {
	if len(records) == 0 {
		page.Linef("Nothing has been evicted or removed.")
		return
	}
	t := draw.Table{Headings: []string{"TIME", "ACTION", "NAME", "SIGNAL", "FREED", "WHY"}}
	for _, record := range records {
		action, freed := record.Action, figure(record.Signal.Resource(), record.Freed)
		name := record.String()
		if record.Action == journal.RemoveImage {
			name = record.Name
		}
		if record.DryRun {
			action, freed = action+" (dry run)", "-"
		}
		t.Add(record.Time.Local().Format(time.DateTime), action, name, cmp.Or(record.Signal, "-"), freed, strings.TrimSpace(record.Message))
	}
	page.Columns(0, t)
}
