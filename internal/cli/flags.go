package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/evictd/evictd/internal/api"
	"github.com/evictd/evictd/internal/sys/document"
	"github.com/evictd/evictd/internal/sys/rundir"
)

// addSocketFlag returns the client of whichever agent the command line names.
func addSocketFlag(cmd *cobra.Command) func() api.Client {
	socket := cmd.Flags().String("socket", "", "the agent's control socket (default $EVICTD_SOCKET, else your own agent's, else /run/evictd/evictd.sock)")
	return func() api.Client { return api.Client(cmp.Or(*socket, rundir.ClientSocket())) }
}

func addStrictFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("strict", false, "fail if the agent gives no verdict, instead of going ahead")
}

// argumentsThat gives the advice as a usage error unless the arguments are valid.
func argumentsThat(valid func(args []string) bool, advice string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if !valid(args) {
			return usageError{errors.New(advice)}
		}
		return nil
	}
}

func noArguments(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	if !cmd.HasSubCommands() {
		return usageError{fmt.Errorf("unexpected argument %q; see \"%s --help\"", args[0], cmd.CommandPath())}
	}
	var names []string
	for _, sub := range cmd.Commands() {
		if sub.IsAvailableCommand() {
			names = append(names, sub.Name())
		}
	}
	return usageError{fmt.Errorf("unknown command %q; %s", args[0], document.Suggest(args[0], names))}
}

// flagError adds the nearest flag if one is near, and otherwise points to the help.
func flagError(cmd *cobra.Command, err error) error {
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok && unknown.GetSpecifiedShortnames() == "" {
		var names []string
		cmd.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
		if name, edits := document.Nearest(unknown.GetSpecifiedName(), names); edits <= max(2, len(name)/3) {
			return usageError{fmt.Errorf("%w; did you mean %q?", err, "--"+name)}
		}
	}
	return usageError{fmt.Errorf("%w; see \"%s --help\"", err, cmd.CommandPath())}
}

// listOnly keeps out of the help the agent's flags that a command takes but has no use for.
func listOnly(cmd *cobra.Command, names ...string) {
	cmd.Flags().VisitAll(func(flag *pflag.Flag) { flag.Hidden = !slices.Contains(names, flag.Name) })
}
