package cli

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/evictd/evictd/internal/config"
	"github.com/evictd/evictd/internal/recording"
	"github.com/evictd/evictd/internal/sys/draw"
	"github.com/evictd/evictd/pod"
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
		Args: argumentsThat(func(args []string) bool { return len(args) == 1 }, "replay takes the file of one recording"),
	}
	flags := config.AddFlags(cmd.Flags())
	withReport(cmd, drawReplay, func(args []string) (recording.Result, error) {
		given := false
		cmd.Flags().Visit(func(flag *pflag.Flag) { given = given || flag.Name != "output" })
		var other *recording.Settings
		if given {
			settings, err := flags.Load()
			if err != nil {
				return recording.Result{}, usageError{err}
			}
			other = &recording.Settings{Policy: settings.Policy, WorkingSet: settings.WorkingSet, CountSwap: settings.CountSwap}
		}
		result, err := replayFile(args[0], other, nil)
		if err != nil {
			return result, usageError{err}
		}
		if given && !cmd.Flags().Changed("config") && !result.Exact {
			result.Warnings = append(result.Warnings, "settings that were not given have their defaults; add --config if the agent has a file")
		}
		return result, nil
	})
	limitReplayHeap(cmd)
	return cmd
}

func replayFile(path string, other *recording.Settings, amend func(pod.Pod) pod.Pod) (recording.Result, error) {
	file, err := os.Open(path)
	if errors.Is(err, os.ErrPermission) {
		return recording.Result{}, fmt.Errorf("%w; recordings are for the agent's user alone, so try sudo", err)
	}
	if err != nil {
		return recording.Result{}, err
	}
	defer func() { _ = file.Close() }()
	result, err := recording.ReplayAmended(file, other, amend)
	if err != nil {
		err = fmt.Errorf("%s: %w", path, err)
	}
	return result, err
}

func drawReplay(page *draw.Page, result recording.Result) {
	since := func(at time.Time) string { return fmt.Sprintf("+%.3fs", at.Sub(result.From).Seconds()) }
	list := func(title string, events []recording.Event) {
		page.Linef("%s", title)
		var t draw.Table
		if len(events) == 0 {
			t.Add("nothing")
		}
		for i, event := range events {
			if event.Hypothetical && (i == 0 || !events[i-1].Hypothetical) {
				t.Add("", "-- hypothetical from here --")
			}
			t.Add(since(event.Time), event.Text)
		}
		page.Columns(2, t)
		page.Gap()
	}

	page.Linef("Node %s, evictd %s: %d steps over %s from %s", result.Node, result.Agent, result.Steps,
		result.To.Sub(result.From).Round(time.Millisecond), result.From.Local().Format(time.DateTime))
	page.Gap()
	list("Recorded:", result.Recorded)
	if !result.Exact {
		list("Replayed:", result.Replayed)
	}
	switch {
	case result.Exact:
		page.Linef("The replay gives exactly the same decisions.")
	case result.PartedAt == nil:
		page.Linef("The replay takes the same actions at the same times, on other figures.")
	default:
		page.Linef("They part at %s, with the first action that differs. What follows it is hypothetical:", since(*result.PartedAt))
		page.Linef("the readings are those of a node on which the recorded actions were taken.")
	}
	if result.Truncated {
		page.Linef("The recording is cut off, and was replayed as far as it goes.")
	}
	if result.Gaps > 0 {
		page.Linef("The agent had no time to record some steps, in %d places.", result.Gaps)
	}
	for _, warning := range result.Warnings {
		page.Linef("warning: %s", warning)
	}
}

// maxReplayHeap is over twice what 4096 pods with the longest names take.
const maxReplayHeap = 192 << 20

var errReplayTooLarge = fmt.Errorf("replaying it takes more than the limit of %d MiB of memory", maxReplayHeap>>20)

// withinReplayHeap gives up on a replay past maxReplayHeap. No limit on the file's size would do:
// three bytes of JSON decode to a whole pod, and each threshold ranks every pod. Decoding cannot be
// interrupted, so it runs on until the process exits.
func withinReplayHeap(replay func() error) error {
	debug.SetMemoryLimit(maxReplayHeap * 2 / 3) // So that garbage does not count.
	done := make(chan error, 1)
	go func() { done <- replay() }()
	for memory := new(runtime.MemStats); memory.HeapAlloc <= maxReplayHeap; runtime.ReadMemStats(memory) {
		select {
		case err := <-done:
			return err
		case <-time.After(5 * time.Millisecond):
		}
	}
	return errReplayTooLarge
}

// limitReplayHeap holds the printing to the limit too.
func limitReplayHeap(cmd *cobra.Command) {
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		err := withinReplayHeap(func() error { return run(cmd, args) })
		if errors.Is(err, errReplayTooLarge) {
			return usageError{fmt.Errorf("%s: %w", args[0], err)}
		}
		return err
	}
}
