package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/evictd/evictd/internal/config"
)

// The packaged unit gives these to the agent.
const serviceConfig, serviceConfigDir = "/etc/evictd/config.yaml", "/etc/evictd/conf.d"

// checkReport is what "check -o json" prints. Its lists are never null.
type checkReport struct {
	Thresholds []config.ThresholdSetting `json:"thresholds"`
	Settings   []config.Setting          `json:"settings"`
	Warnings   []string                  `json:"warnings"`
}

func newCheckCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Validate the settings and show where each one comes from",
		Long: `Check reads the settings as the agent would, and prints each value in effect with
its origin, then any warnings. It changes nothing. It does not ask a running agent,
and reads no file of the agent's unless told to, so give it the agent's flags.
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
		if err != nil {
			return usageError{err}
		}
		report := checkReport{
			Thresholds: append([]config.ThresholdSetting{}, settings.Thresholds...),
			Settings:   settings.Effective,
			Warnings:   append(append([]string{}, settings.Warnings...), settings.HostWarnings()...),
		}
		if output.isJSON() {
			return printJSON(cmd.OutOrStdout(), report)
		}
		if _, err := os.Stat(serviceConfig); err == nil && !cmd.Flags().Changed("config") {
			defer warn("the service's settings were not read; for those, add --config %s --config-dir %s", serviceConfig, serviceConfigDir)
		}
		return report.print(cmd.OutOrStdout())
	}
	return cmd
}

func (r checkReport) print(out io.Writer) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "SIGNAL\tKIND\tVALUE\tORIGIN\tNOTES")
	for _, t := range r.Thresholds {
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%s\n", t.Signal, t.Kind, t.Value, t.Origin, thresholdNotes(t))
	}
	fmt.Fprintln(w, "\nSETTING\tORIGIN\tVALUE")
	for _, s := range r.Settings {
		fmt.Fprintf(w, "%s\t%s\t%s\n", s.Name, s.Origin, cmp.Or(s.Value, `""`))
	}
	if len(r.Warnings) > 0 {
		fmt.Fprintln(w)
	}
	for _, warning := range r.Warnings {
		fmt.Fprintln(w, "warning:", warning)
	}
	return w.Flush()
}

func thresholdNotes(t config.ThresholdSetting) string {
	var notes []string
	if t.GracePeriod != "" {
		notes = append(notes, "after "+t.GracePeriod)
	}
	if t.MinimumReclaim != "" {
		notes = append(notes, "reclaims "+t.MinimumReclaim+" more")
	}
	if t.CopiedFrom != "" {
		notes = append(notes, "copied from "+string(t.CopiedFrom))
	}
	if t.YieldsTo != "" {
		notes = append(notes, "yields to "+string(t.YieldsTo)+" on the same device")
	}
	if t.Backstop != "" {
		notes = append(notes, "the kubelet evicts at "+t.Backstop)
	}
	return cmp.Or(strings.Join(notes, "; "), "-")
}
