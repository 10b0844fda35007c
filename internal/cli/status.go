package cli

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/evictd/evictd/admission"
	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/admit/quota"
	"github.com/evictd/evictd/internal/inspect"
	"github.com/evictd/evictd/internal/sys/draw"
	"github.com/evictd/evictd/internal/sys/machine"
)

func newStatusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "status", Short: "Show the signals, thresholds, conditions and pods", Args: noArguments,
		Long: `Status shows each signal as a bar of what is used, with a mark for each threshold,
and says what stands in the way of recovery. On a filesystem with a met threshold it
lists, for root, the largest directories that belong to no pod.`,
	}
	client := addSocketFlag(cmd)
	always := cmd.Flags().Bool("directories", false, "list the largest directories of no pod's even where no threshold is met")
	text := func(page *draw.Page, status inspect.Status) { drawStatus(page, status, time.Now()) }
	return withReport(cmd, text, func([]string) (inspect.Status, error) {
		query := inspect.StatusQuery{Directories: inspect.DirectoriesIfMet}
		if *always {
			query.Directories = inspect.DirectoriesAlways
		}
		return client().Status(cmd.Context(), query)
	})
}

func drawStatus(page *draw.Page, status inspect.Status, now time.Time) {
	drawHeading(page, status)
	drawMachine(page, status.Machine)
	page.Gap()
	for _, condition := range status.Conditions {
		page.Wrap(0, draw.Join("  ", draw.Plain.Of(string(condition.Type)).Pad(len(eviction.MemoryPressure)),
			styleOf(condition).Of(string(condition.Status)).Pad(len(eviction.False)), draw.Dim.Of("for "+lapse(now.Sub(condition.Since)))))
	}
	page.Gap()
	drawSignals(page, status)
	page.Gap()
	for _, obstacle := range obstacles(status, now) {
		page.Wrap(0, obstacle)
	}
	page.Gap()
	drawCauses(page, 0, "Who is using up the node:", status.Causes)
	for _, unowned := range status.Unowned {
		page.Gap()
		drawUnowned(page, unowned, now)
	}
	page.Gap()
	drawPods(page, status.Pods)
	drawQueue(page, status.Queue, now)
	drawQuotas(page, status.Quotas)
	page.Gap()
	for _, warning := range warningsOf(status) {
		page.Wrap(0, draw.Join(" ", draw.Yellow.Of("warning:"), draw.Plain.Of(warning)))
	}
	for _, gap := range status.Missing {
		if !gap.Needed {
			page.Wrap(0, draw.Join(" ", draw.Dim.Of("note:"), draw.Plain.Of(gap.String())))
		}
	}
}

func drawHeading(page *draw.Page, status inspect.Status) {
	page.Wrap(0, draw.Join("", draw.Bold.Of("Node "+status.Node),
		draw.Plain.Sprintf(", evictd %s, cgroups %s", status.Version, cmp.Or(status.Cgroups, "absent"))))
	if status.DryRun {
		page.Wrap(0, draw.Yellow.Of("This is a dry run: no pod is evicted or refused."))
	}
	if order := status.Drained; order != nil {
		page.Wrap(0, draw.Yellow.Sprintf("Drained by %s at %s: new pods are refused until \"evictd undrain\".",
			order.By, order.Since.Local().Format(time.DateTime)))
	}
}

func drawMachine(page *draw.Page, m machine.Info) {
	if m.KernelVersion != "" { // An older agent gives none.
		page.Wrap(0, draw.Dim.Sprintf("Machine: %d CPUs, %s memory, %s swap, Linux %s, %s", m.CPUs,
			figure(eviction.Memory, new(int64(m.MemoryCapacity))), figure(eviction.Memory, new(int64(m.SwapCapacity))), m.KernelVersion, m.OSVersion))
	}
	var mounts []string
	for _, f := range m.Filesystems {
		if f.Type != "" {
			mounts = append(mounts, fmt.Sprintf("%s on %s (%s)", f.Device, f.Mount, f.Type))
		}
	}
	if len(mounts) > 0 {
		page.Wrap(0, draw.Dim.Of("Filesystems: "+strings.Join(mounts, ", ")))
	}
}

func styleOf(condition inspect.Condition) draw.Style {
	return map[eviction.Status]draw.Style{eviction.True: draw.Red, eviction.False: draw.Green, eviction.Unknown: draw.Yellow}[condition.Status]
}

func drawPods(page *draw.Page, pods []inspect.Pod) {
	if len(pods) == 0 {
		page.Sayf(0, "No pods.")
		return
	}
	t := draw.Table{Headings: []string{"POD", "PRIORITY", "MEMORY", "STORAGE", "INODES", "TASKS", "STATE"}}
	for _, p := range pods {
		t.Add(p.String(), p.Priority, figure(eviction.Memory, p.Memory), figure(eviction.Storage, p.Storage),
			figure(eviction.Inodes, p.Inodes), figure(eviction.PIDs, p.Tasks), stateOf(p))
	}
	page.Table(0, t)
}

func stateOf(p inspect.Pod) draw.Text {
	switch {
	case p.Evicting:
		return draw.Red.Of("being evicted")
	case p.Terminating:
		return draw.Yellow.Of("terminating")
	case !p.PausedSince.IsZero():
		return draw.Yellow.Of("paused")
	case p.Critical():
		return draw.Cyan.Of("critical")
	case p.Protected:
		return draw.Cyan.Of("protected")
	default:
		return draw.Plain.Of("running")
	}
}

func drawQuotas(page *draw.Page, standings []quota.Standing) {
	if len(standings) == 0 {
		return
	}
	t := draw.Table{Headings: []string{"QUOTA", "PODS", "MEMORY", "STORAGE", "HOST PORTS", "YET TO START"}}
	for _, standing := range standings {
		cells := []any{standing.String()}
		for _, resource := range admission.Resources() {
			cell := resource.Format(standing.Used[resource])
			if allowed, bounded := standing.Allowed[resource]; bounded {
				cell += " of " + resource.Format(allowed)
			}
			cells = append(cells, cell)
		}
		t.Add(append(cells, standing.Reserved)...)
	}
	page.Gap()
	page.Table(0, t)
}
