package cli

import (
	"cmp"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/evictd/evictd/internal/journal"
)

func newHistoryCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "history", Short: "List past evictions and removals, oldest first", Args: noArguments,
		Long: `History lists the last 1000 evictions and removals, oldest first. Removals push
out no eviction once they are half of it. With -o json each eviction also has the
readings and the ranking that led to it.`,
	}
	client, output := addSocketFlag(cmd), addOutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		records, err := client().History(cmd.Context())
		switch {
		case err != nil:
			return err
		case output.isJSON():
			return printJSON(cmd.OutOrStdout(), records)
		default:
			return printHistory(cmd.OutOrStdout(), records)
		}
	}
	return cmd
}

func printHistory(out io.Writer, records []journal.Record) error {
	t := newTable(out)
	if len(records) == 0 {
		t.row("Nothing has been evicted or removed.")
		return t.Flush()
	}
	t.row("TIME", "ACTION", "NAME", "SIGNAL", "FREED", "WHY")
	for _, record := range records {
		action, freed := record.Action, figure(record.Signal.Resource(), record.Freed)
		name := record.String()
		if record.Action == journal.RemoveImage {
			name = record.Name
		}
		if record.DryRun {
			action, freed = action+" (dry run)", "-"
		}
		t.row(record.Time.Local().Format(time.DateTime), action, name, cmp.Or(record.Signal, "-"), freed, strings.TrimSpace(record.Message))
	}
	return t.Flush()
}
