package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/api"
	"github.com/evictd/evictd/internal/config"
	"github.com/evictd/evictd/internal/journal"
	"github.com/evictd/evictd/internal/sys/draw"
	"github.com/evictd/evictd/internal/sys/quantity"
)

func newHistoryCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "history", Short: "List past evictions, removals, trimmed logs and restarts, oldest first", Args: noArguments,
		Long: `History lists the last 1000 things that the agent did, oldest first. Removals push
out no eviction once they are half of it. With -o json each eviction also has the
readings and the ranking that led to it.

A record is listed if it passes every filter. With no agent running, history reads
the file in the state directory, which only the agent's user may do.`,
		Example: `  evictd history --since 24h --action evict
  evictd history --name 'web-*' --signal 'nodefs.*' --last 5
  evictd history --state-dir /mnt/rescued/var/lib/evictd`,
	}
	client, filter := addSocketFlag(cmd), addHistoryFilter(cmd)
	stateDir := cmd.Flags().String("state-dir", "", "read the history in this `directory`, and ask no agent")
	passedOver := 0
	text := func(page *draw.Page, records []journal.Record) { drawHistory(page, records, passedOver) }
	return withReport(cmd, text, func([]string) (records []journal.Record, err error) {
		switch given := cmd.Flags().Changed; {
		case !filter.until.IsZero() && filter.until.Before(filter.since.Time):
			return nil, usageError{errors.New("--until is before --since")}
		case given("state-dir") && (given("socket") || *stateDir == ""):
			return nil, usageError{errors.New("--state-dir takes a directory, and does not go with --socket")}
		case given("state-dir"):
			records, err = storedHistory(*stateDir)
		default:
			// The agent at a socket that was named may have any state directory.
			if records, err = client().History(cmd.Context()); api.Unavailable(err) && !given("socket") && os.Getenv("EVICTD_SOCKET") == "" {
				records, err = historyWithoutAgent(err, config.ClientStateDirs())
			}
		}
		kept := filter.apply(records)
		passedOver = len(records) - len(kept)
		return kept, err
	})
}

// historyWithoutAgent reads the first of the directories that has a history.
func historyWithoutAgent(unreachable error, stateDirs []string) ([]journal.Record, error) {
	for _, dir := range stateDirs {
		if records, err := storedHistory(dir); err == nil {
			warn("no agent answers, so this is the history that is stored in %s", dir)
			return records, nil
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, errors.Join(unreachable, err)
		}
	}
	return nil, fmt.Errorf("%w\nno history is stored in %s; if it is elsewhere, give --state-dir", unreachable, strings.Join(stateDirs, " or "))
}

// storedHistory makes do with a part of a damaged file, as the agent does.
func storedHistory(stateDir string) ([]journal.Record, error) {
	records, err := journal.ReadHistory(stateDir)
	switch {
	case errors.Is(err, fs.ErrPermission):
		return nil, fmt.Errorf("%w; the file is for the agent's user alone, so try sudo", err)
	case err != nil && len(records) > 0:
		warn("leaving out what cannot be read: %v", err)
		return records, nil
	}
	return records, err
}

func drawHistory(page *draw.Page, records []journal.Record, passedOver int) {
	if len(records) == 0 && passedOver > 0 {
		page.Linef("No record passes the filters. The history has %d.", passedOver)
		return
	} else if len(records) == 0 {
		page.Linef("Nothing has been evicted or removed.")
		return
	}
	t := draw.Table{Headings: []string{"TIME", "ACTION", "NAME", "SIGNAL", "FREED", "WHY"}}
	for _, record := range records {
		action, name := record.Action, record.String()
		if record.Namespace == "" { // An image has none.
			name = record.Name
		}
		if record.DryRun {
			action += " (dry run)"
		}
		t.Add(record.Time.Local().Format(time.DateTime), action, name, cmp.Or(record.Signal, "-"), freedBy(record), roundedMessage(record))
	}
	page.Columns(0, t)
}

func freedBy(record journal.Record) string {
	resource := record.Signal.Resource()
	switch {
	case record.DryRun, record.Action == journal.Restart:
		return "-"
	case record.Freed != nil && resource.Unit() == eviction.Count:
		return figure(resource, record.Freed) + " " + string(resource)
	default:
		return figure(resource, record.Freed)
	}
}

// exactSize matches the sizes in an eviction's message, which has them to the byte as the kubelet's does.
var exactSize = regexp.MustCompile(`(Threshold quantity:|, available:| was using|, request is|, and gained) \d+(?:[KMGTPE]i)?\b`)

func roundedMessage(record journal.Record) string {
	message := strings.TrimSpace(record.Message)
	if record.Action != journal.Evict && record.Action != journal.KillProcess || record.Signal.Resource().Unit() != eviction.Bytes {
		return message
	}
	return exactSize.ReplaceAllStringFunc(message, func(phrase string) string {
		at := strings.LastIndexByte(phrase, ' ') + 1
		if bytes, err := quantity.Bytes(phrase[at:]); err == nil {
			return phrase[:at] + quantity.Rounded(bytes)
		}
		return phrase
	})
}
