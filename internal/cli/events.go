package cli

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/evictd/evictd/internal/api"
	"github.com/evictd/evictd/internal/events"
)

// reconnectInterval is how often a follower looks for an agent that has gone.
const reconnectInterval = 500 * time.Millisecond

func newEventsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "events", Short: "Print the agent's latest decisions as lines of JSON", Args: noArguments,
		Long: `Events prints the decisions that the agent still has in its buffer, a JSON object a
line. With --follow it goes on, also across a restart of the agent. An event of
type "gap" stands for any that were missed.`,
		Example: `  evictd events --follow --field-selector type=evicted,namespace=ci`,
	}
	var query api.EventQuery
	cmd.Flags().BoolVarP(&query.Follow, "follow", "f", false, "wait for new events")
	cmd.Flags().Uint64Var(&query.Since, "since", 0, "start after the event that has this `seq`")
	cmd.Flags().StringVar(&query.FieldSelector, "field-selector", "",
		"`list` of FIELD=VALUE and FIELD!=VALUE, on type, name, namespace, uid, signal, condition, status and dryRun")
	client := addSocketFlag(cmd)
	addOutputFlag(cmd)
	_ = cmd.Flags().MarkHidden("output") // Scripts may pass -o json, as to the other commands.
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if _, err := events.ParseFilter(query.FieldSelector); err != nil {
			return usageError{fmt.Errorf("--field-selector: %w", err)}
		}
		var printErr error
		printEvent := func(event events.Event) error {
			line, _ := json.Marshal(event) // It was decoded a moment ago.
			query.Since = event.Seq
			_, printErr = fmt.Fprintln(cmd.OutOrStdout(), printableJSON(line))
			return printErr
		}
		for first := true; ; first = false {
			answered, err := client().Events(cmd.Context(), query, printEvent)
			if !query.Follow || first && !answered || printErr != nil {
				return err
			}
			if answered {
				warn("lost the agent; waiting for it")
			}
			time.Sleep(reconnectInterval)
		}
	}
	return cmd
}
