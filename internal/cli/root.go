// Package cli has the commands, one to a file.
package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
)

// Exit statuses. 75 is EX_TEMPFAIL.
const (
	exitFailure  = 1
	exitUsage    = 2
	exitRejected = 75
)

// usageError is a fault in the command line or the settings.
type usageError struct{ error }

// exitError ends the program with a status and no further message.
type exitError int

func (e exitError) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

// Main runs the command line and returns the exit status. The version may be empty.
func Main(linkedVersion string) int {
	version = linkedVersion
	root := NewRootCommand
	if strings.HasPrefix(filepath.Base(os.Args[0]), pluginName) {
		root = newPluginCommand
	}
	err := root().Execute()
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[exitError](err); ok {
		return int(status)
	}
	for line := range strings.Lines(err.Error()) {
		warn("%s", strings.TrimSuffix(line, "\n"))
	}
	if _, ok := errors.AsType[usageError](err); ok {
		return exitUsage
	}
	return exitFailure
}

// NewRootCommand returns the agent's command, with all the others beneath it.
func NewRootCommand() *cobra.Command {
	root := newAgentCommand()
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SetFlagErrorFunc(flagError)
	root.AddCommand(
		newRunCommand(), newJoinCommand(), newAdmitCommand(), newGateCommand(), newCheckCommand(),
		newStatusCommand(), newHistoryCommand(), newGCCommand(), newReplayCommand(), newThawCommand(), newVersionCommand(),
		newEventsCommand(), newHookCommand(), newEvictCommand(), newDrainCommand(), newUndrainCommand(), newUntaintCommand(), newTopCommand(), newExplainCommand(),
		newDuCommand(), newInitCommand(), newClusterCommand(),
	)
	root.InitDefaultCompletionCmd()
	completion, _, _ := root.Find([]string{"completion"}) // It has just been added.
	completion.Args, completion.RunE = noArguments, func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	return root
}
