package cli

import (
	"github.com/spf13/cobra"

	"github.com/evictd/evictd/cgroups"
	"github.com/evictd/evictd/internal/config"
	"github.com/evictd/evictd/internal/evictor/freezer"
)

func newThawCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "thaw [agent flags]", Short: "Thaw the pods that an agent left frozen when it died", Args: noArguments,
		Long: `Thaw lets the pods run that a dead agent had frozen, and no other, and restores any
pids.max that it had lowered for a kill. The agent does this itself when it starts and
stops, and the unit does it after a crash. Of the settings only --run-dir matters, and
a broken file does not stop it.`,
	}
	flags := config.AddFlags(cmd.Flags())
	listOnly(cmd, "config", "config-dir", "run-dir")
	cmd.RunE = func(*cobra.Command, []string) error {
		runDir, err := flags.RunDir()
		if err != nil {
			warn("warning: looking in %s, as the settings cannot be read: %v", runDir, err)
		}
		hierarchy, err := cgroups.Detect(cgroups.DefaultMount)
		if err != nil {
			return err
		}
		thawed, err := freezer.New(hierarchy, runDir).ThawAll()
		if thawed > 0 && err == nil {
			warn("thawed %d pods", thawed)
		}
		return err
	}
	return cmd
}
