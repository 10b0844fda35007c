package cli

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/evictd/evictd/internal/config"
	"github.com/evictd/evictd/internal/monitor/features"
	"github.com/evictd/evictd/internal/runtime/kube"
	"github.com/evictd/evictd/internal/sys/draw"
)

// The packaged unit gives these to the agent.
const serviceConfig, serviceConfigDir = "/etc/evictd/config.yaml", "/etc/evictd/conf.d"

// checkReport is what "check -o json" prints. Its lists are never null.
type checkReport struct {
	Thresholds []config.ThresholdSetting `json:"thresholds"`
	Settings   []config.Setting          `json:"settings"`
	Warnings   []string                  `json:"warnings"`
	// Missing has the features of the kernel that this very process cannot use.
	Missing []features.Gap `json:"missing"`
	// Kubelet says where the kubelet's settings are from, if they are known.
	Kubelet string `json:"kubelet,omitempty"`
}

func newCheckCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Validate the settings and show where each one comes from",
		Long: `Check reads the settings as the agent would, and prints each value in effect with
its origin, then any warnings. It changes nothing. It does not ask a running agent,
and reads no file of the agent's unless told to, so give it the agent's flags.
With --runtime=kubernetes it looks for the kubelet, as the agent does.
It names the features of the kernel that it cannot use itself; for those of the
agent, in its sandbox, see "evictd status".
It exits 2 if a setting is wrong. Warnings do not change the exit status.`,
		Example: `  evictd check --config /etc/evictd/config.yaml --config-dir /etc/evictd/conf.d
  evictd check --eviction-hard 'memory.available<500Mi' -o json`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return usageError{fmt.Errorf("unexpected argument %q; name a file with --config", args[0])}
			}
			return nil
		},
	}
	flags := config.AddFlags(cmd.Flags())
	output := addOutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		settings, err := flags.Load()
		if err == nil && settings.Uses(kube.Name) {
			settings, err = settings.Beside(kube.KubeletFinder(&settings.Settings).Look(cmd.Context()))
		}
		if err != nil {
			return usageError{err}
		}
		report := checkReport{
			Thresholds: append([]config.ThresholdSetting{}, settings.Thresholds...),
			Settings:   settings.Effective,
			Warnings:   append(append([]string{}, settings.Warnings...), settings.HostWarnings()...),
			Kubelet:    settings.KubeletSource,
		}
		report.Warnings = append(report.Warnings, kube.PathWarnings(&settings.Settings)...)
		// A user's lack of capabilities says nothing of the agent, which is root.
		report.Missing = slices.DeleteFunc(features.Start(cmd.Context()).Wait(), func(gap features.Gap) bool {
			return gap.Cause == features.Capability && os.Geteuid() != 0
		})
		report.Warnings = append(report.Warnings, features.Warnings(report.Missing)...)
		if _, err := os.Stat(serviceConfig); err == nil && output.format == "text" && !cmd.Flags().Changed("config") {
			defer warn("the service's settings were not read; for those, add --config %s --config-dir %s", serviceConfig, serviceConfigDir)
		}
		return output.print(report, report.draw)
	}
	return cmd
}

func (r checkReport) draw(page *draw.Page) {
	t := draw.Table{Headings: []string{"SIGNAL", "KIND", "VALUE", "ORIGIN", "NOTES"}}
	for _, threshold := range r.Thresholds {
		t.Add(threshold.Signal, threshold.Kind, threshold.Value, threshold.Origin, thresholdNotes(threshold))
	}
	page.Columns(0, t)
	page.Gap()
	t = draw.Table{Headings: []string{"SETTING", "ORIGIN", "VALUE"}}
	for _, s := range r.Settings {
		t.Add(s.Name, s.Origin, cmp.Or(s.Value, `""`))
	}
	page.Columns(0, t)
	page.Gap()
	if r.Kubelet != "" {
		page.Linef("The kubelet's settings are from %s.", r.Kubelet)
	}
	for _, warning := range r.Warnings {
		page.Linef("warning: %s", warning)
	}
	for _, gap := range r.Missing {
		if !gap.Needed {
			page.Linef("note: %s", gap)
		}
	}
}

func thresholdNotes(t config.ThresholdSetting) string {
	var notes []string
	for _, note := range []struct{ format, value string }{
		{"after %s", t.GracePeriod},
		{"reclaims %s more", t.MinimumReclaim},
		{"copied from %s", string(t.CopiedFrom)},
		{"yields to %s on the same device", string(t.YieldsTo)},
		{"the kubelet evicts at %s", t.Backstop},
	} {
		if note.value != "" {
			notes = append(notes, fmt.Sprintf(note.format, note.value))
		}
	}
	return cmp.Or(strings.Join(notes, "; "), "-")
}
