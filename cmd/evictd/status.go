package main

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/api"
)

func newStatusCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "status", Short: "Show the signals, thresholds, conditions and pods", Args: noArguments}
	client, output := addSocketFlag(cmd), addOutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		status, err := client().Status(cmd.Context())
		switch {
		case err != nil:
			return err
		case output.isJSON():
			return printJSON(cmd.OutOrStdout(), status)
		default:
			return printStatus(cmd.OutOrStdout(), status, time.Now())
		}
	}
	return cmd
}

func printStatus(out io.Writer, status api.Status, now time.Time) error {
	t := newTable(out)
	t.row(fmt.Sprintf("Node %s, evictd %s, cgroups %s", status.Node, status.Version, cmp.Or(status.Cgroups, "absent")))
	if status.DryRun {
		t.row("This is a dry run: no pod is evicted or refused.")
	}
	if order := status.Drained; order != nil {
		t.row(fmt.Sprintf("Drained by %s at %s: new pods are refused until \"evictd undrain\".", order.By, order.Since.Local().Format(time.DateTime)))
	}
	t.row()
	t.row("CONDITION", "STATUS", "FOR")
	for _, condition := range status.Conditions {
		t.row(condition.Type, condition.Status, now.Sub(condition.Since).Round(time.Second))
	}

	t.row()
	t.row("SIGNAL", "AVAILABLE", "CAPACITY", "THRESHOLDS", "WHERE")
	firstOn := map[string]string{}
	for _, signal := range status.Signals {
		name, where := signal.Signal.Filesystem(), cmp.Or(signal.Mount, "-")
		if firstOn[signal.Device] = cmp.Or(firstOn[signal.Device], name); signal.Device != "" && firstOn[signal.Device] != name {
			where = "same device as " + firstOn[signal.Device]
		}
		capacity := figure(signal.Signal.Resource(), signal.Capacity)
		if signal.Signal == eviction.MemoryStall {
			capacity = "-"
		}
		t.row(signal.Signal, level(signal.Signal, signal.Available), capacity, describeThresholds(signal, now), where)
	}

	t.row()
	printPods(t, status.Pods)
	printQuotas(t, status.Quotas)
	if notes := notesOn(status); len(notes) > 0 {
		t.row()
		for _, note := range notes {
			t.row(note)
		}
	}
	return t.Flush()
}

func describeThresholds(signal api.Signal, now time.Time) string {
	var parts []string
	for _, threshold := range signal.Thresholds {
		part := threshold.Kind + " " + threshold.Setting
		switch {
		case threshold.TripsAt != nil:
			part += fmt.Sprintf(" (MET, trips in %s)", max(threshold.TripsAt.Sub(now), 0).Round(time.Second))
		case threshold.Met:
			part += " (MET)"
		case threshold.ForecastSeconds != nil:
			part += fmt.Sprintf(" (in %s)", time.Duration(*threshold.ForecastSeconds)*time.Second)
		}
		parts = append(parts, part)
	}
	return cmp.Or(strings.Join(parts, ", "), "-")
}

func printPods(t table, pods []api.Pod) {
	if len(pods) == 0 {
		t.row("No pods.")
		return
	}
	t.row("POD", "PRIORITY", "MEMORY", "STORAGE", "INODES", "TASKS", "STATE")
	for _, p := range pods {
		state := "running"
		switch {
		case p.Evicting:
			state = "being evicted"
		case p.Terminating:
			state = "terminating"
		case p.Critical():
			state = "critical"
		case p.Protected:
			state = "protected"
		}
		t.row(p.Ref, p.Priority, figure(eviction.Memory, p.Memory), figure(eviction.Storage, p.Storage),
			figure(eviction.Inodes, p.Inodes), figure(eviction.PIDs, p.Tasks), state)
	}
}

// notesOn says what stands in the way of recovery, and what else is amiss.
func notesOn(status api.Status) (notes []string) {
	for _, signal := range status.Signals {
		for _, threshold := range signal.Thresholds {
			if threshold.Reason != nil {
				notes = append(notes, describeShortage(threshold.Reason))
			}
		}
	}
	for _, p := range status.Pods {
		if p.StorageError != "" {
			notes = append(notes, fmt.Sprintf("warning: the storage of %s is unknown: %s", p.Ref, p.StorageError))
		}
	}
	for _, source := range status.Sources {
		if source.Error != "" {
			notes = append(notes, fmt.Sprintf("warning: %s: %s", source.Name, source.Error))
		}
	}
	if status.OOMKills > 0 {
		notes = append(notes, fmt.Sprintf("warning: kills by the kernel's OOM killer since the agent started: %d", status.OOMKills))
	}
	for _, warning := range status.Warnings {
		notes = append(notes, "warning: "+warning)
	}
	return notes
}

func describeShortage(reason *eviction.Reason) string {
	resource := reason.Signal.Resource()
	text := fmt.Sprintf("%s: %s more is needed; %s.", reason.Signal, figure(resource, &reason.Shortfall), reason.Verdict)
	if reason.Unowned != nil {
		text += fmt.Sprintf(" %s in use on %s belongs to no pod.", figure(resource, reason.Unowned), cmp.Or(reason.Mount, "the node"))
	}
	return text
}
