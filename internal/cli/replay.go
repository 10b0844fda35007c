package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/evictd/evictd/internal/config"
	"github.com/evictd/evictd/internal/recording"
)

func newReplayCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "replay FILE [agent flags]",
		Short: "Show what other settings would have done with a recording",
		Long: `Replay decides again on the inputs that the agent recorded around an episode, and
compares the decisions. With no agent flag it uses the recorded settings; with any,
the settings that the agent would have if started with those flags. It changes
nothing and needs no running agent. The recordings are in the state directory,
under recordings, and an eviction's record names its own.`,
		Example: `  evictd replay /var/lib/evictd/recordings/20261225T160000.000Z.jsonl.gz
  evictd replay FILE --config /etc/evictd/config.yaml --eviction-hard 'memory.available<1Gi'`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return usageError{errors.New("replay takes the file of one recording")}
			}
			return nil
		},
	}
	flags, output := config.AddFlags(cmd.Flags()), addOutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		given := false
		cmd.Flags().Visit(func(flag *pflag.Flag) { given = given || flag.Name != "output" })
		var other *recording.Settings
		if given {
			settings, err := flags.Load()
			if err != nil {
				return usageError{err}
			}
			other = &recording.Settings{Policy: settings.Policy, WorkingSet: settings.WorkingSet, CountSwap: settings.CountSwap}
		}
		result, err := replayFile(args[0], other)
		if given && !cmd.Flags().Changed("config") && !result.Exact {
			result.Warnings = append(result.Warnings, "settings that were not given have their defaults; add --config if the agent has a file")
		}
		switch {
		case err != nil:
			return usageError{err}
		case output.isJSON():
			return printJSON(cmd.OutOrStdout(), result)
		default:
			return printReplay(cmd.OutOrStdout(), result)
		}
	}
	limitReplayHeap(cmd)
	return cmd
}

func replayFile(path string, other *recording.Settings) (recording.Result, error) {
	file, err := os.Open(path)
	if errors.Is(err, os.ErrPermission) {
		return recording.Result{}, fmt.Errorf("%w; recordings are for the agent's user alone, so try sudo", err)
	}
	if err != nil {
		return recording.Result{}, err
	}
	defer func() { _ = file.Close() }()
	result, err := recording.Replay(file, other)
	if err != nil {
		err = fmt.Errorf("%s: %w", path, err)
	}
	return result, err
}

func printReplay(out io.Writer, result recording.Result) error {
	t := newTable(out)
	since := func(at time.Time) string { return fmt.Sprintf("+%.3fs", at.Sub(result.From).Seconds()) }
	list := func(title string, events []recording.Event) {
		t.row()
		t.row(title)
		if len(events) == 0 {
			t.row("", "nothing")
		}
		for i, event := range events {
			if event.Hypothetical && (i == 0 || !events[i-1].Hypothetical) {
				t.row("", "", "-- hypothetical from here --")
			}
			t.row("", since(event.Time), event.Text)
		}
	}

	t.row(fmt.Sprintf("Node %s, evictd %s: %d steps over %s from %s", result.Node, result.Agent, result.Steps,
		result.To.Sub(result.From).Round(time.Millisecond), result.From.Local().Format(time.DateTime)))
	list("Recorded:", result.Recorded)
	if !result.Exact {
		list("Replayed:", result.Replayed)
	}
	t.row()
	switch {
	case result.Exact:
		t.row("The replay gives exactly the same decisions.")
	case result.PartedAt == nil:
		t.row("The replay takes the same actions at the same times, on other figures.")
	default:
		t.row(fmt.Sprintf("They part at %s, with the first action that differs. What follows it is hypothetical:", since(*result.PartedAt)))
		t.row("the readings are those of a node on which the recorded actions were taken.")
	}
	if result.Truncated {
		t.row("The recording is cut off, and was replayed as far as it goes.")
	}
	if result.Gaps > 0 {
		t.row(fmt.Sprintf("The agent had no time to record some steps, in %d places.", result.Gaps))
	}
	for _, warning := range result.Warnings {
		t.row("warning: " + warning)
	}
	return t.Flush()
}
