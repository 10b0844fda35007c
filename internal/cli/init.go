package cli

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/evictd/evictd/internal/config"
	"github.com/evictd/evictd/internal/proposal"
	"github.com/evictd/evictd/internal/sys/draw"
)

func newInitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "init [RECORDING...] [agent flags]",
		Short: "Look at this host and print settings that suit it",
		Long: `Init looks at the memory, swap, disks and kernel, and asks Docker and Podman about
their containers. It prints a short settings file with capped thresholds, a threshold
on thrashing, early recovery, trimming of logs, and protection for the containers that
look like databases. It changes nothing. Run it as root, and read the file before use.

Whatever the agent's flags choose is kept in the file, as is what their files set to
other than a default. Never send the output straight to a file that --config names.

On standard error it says which thresholds are met now, and what the settings would
have done in the recordings that are named, or else in the agent's latest.`,
		Example: `  sudo evictd init >evictd.yaml && sudo cp evictd.yaml /etc/evictd/config.yaml && sudo systemctl restart evictd
  evictd init --runtime local --filesystem builds=/srv/builds`,
		Args: argumentsThat(func(args []string) bool { return len(args) <= maxRecordingsNamed }, "init takes 64 recordings at most"),
	}
	flags := config.AddFlags(cmd.Flags())
	cmd.RunE = func(cmd *cobra.Command, recordings []string) (err error) {
		var given proposal.Given
		if given.Settings, given.Chosen, err = flags.LoadChosen(); err != nil {
			return usageError{err}
		}
		if err := given.Check(); err != nil {
			return usageError{err}
		}
		host, err := proposal.Look(cmd.Context(), given)
		if err != nil {
			return usageError{err}
		}
		proposed, err := proposal.Propose(host, given)
		if err != nil {
			return err
		}
		report := draw.For(cmd.ErrOrStderr())
		drawPresent(report, proposed)
		if len(recordings) > 0 {
			err = drawRecordings(report, proposed, recordings)
		} else {
			drawAgentsPast(cmd.Context(), report, proposed, given)
		}
		if err != nil {
			return usageError{err}
		}
		if _, err := io.WriteString(cmd.OutOrStdout(), proposed.Text); err != nil {
			return err
		}
		_, err = io.WriteString(cmd.ErrOrStderr(), "\n"+report.String())
		return err
	}
	return cmd
}

func drawPresent(page *draw.Page, proposed proposal.Proposal) {
	for _, warnings := range [][]string{proposed.Warnings, proposed.Settings.Warnings, proposed.Settings.HostWarnings()} {
		for _, warning := range warnings {
			page.Sayf(0, "warning: %s", warning)
		}
	}
	met := proposed.MetNow()
	for _, threshold := range met {
		page.Sayf(0, "warning: met already: %s", threshold)
	}
	if met == nil {
		page.Sayf(0, "The host is short of nothing by these settings just now.")
	} else {
		page.Sayf(0, "An agent with these settings would act at once. To watch it first, run init with --dry-run.")
	}
}
