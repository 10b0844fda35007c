package cli

import (
	"github.com/spf13/cobra"

	"github.com/evictd/evictd/internal/hooks"
)

func newHookCommand() *cobra.Command {
	return &cobra.Command{
		Use: hooks.Subcommand + " COMMAND [ARG...]", Hidden: true, DisableFlagParsing: true, Args: cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error { return hooks.Become(args) },
	}
}
