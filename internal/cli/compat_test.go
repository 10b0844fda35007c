package cli

import (
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/evictd/evictd/internal/cluster"
	"github.com/evictd/evictd/internal/recording"
	"github.com/evictd/evictd/test/compat"
)

// flagsOf includes the hidden flags, which a command takes all the same.
func flagsOf(cmd *cobra.Command) []string {
	lines := []string{cmd.CommandPath()}
	add := func(flag *pflag.Flag) {
		value := " VALUE"
		if flag.NoOptDefVal != "" {
			value = ""
		}
		lines = append(lines, cmd.CommandPath()+" --"+flag.Name+value)
		if flag.Shorthand != "" {
			lines = append(lines, cmd.CommandPath()+" -"+flag.Shorthand+value)
		}
	}
	cmd.LocalFlags().VisitAll(add)
	cmd.InheritedFlags().VisitAll(add)
	for _, sub := range cmd.Commands() {
		lines = append(lines, flagsOf(sub)...)
	}
	return lines
}

func TestCommandsAndFlagsAreStillOffered(t *testing.T) {
	compat.Offers(t, "flags", flagsOf(NewRootCommand()))
}

// The other commands print what a route answers.
func TestKeysOfReportsAreStillOffered(t *testing.T) {
	compat.Offers(t, "keys-of-commands", compat.Keys(map[string]any{
		"admit": admitReport{}, "check": checkReport{}, "drain": drainReport{}, "gc": collectionReport{}, "replay": recording.Result{},
		"cluster nodes": []cluster.Node{}, "cluster history": []cluster.Entry{}, "cluster history --summary": cluster.Summary{},
		"cluster explain": podStory{}, "cluster check": cluster.Check{},
	}))
}
