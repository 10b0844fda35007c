package cli

import (
	"github.com/spf13/cobra"

	"github.com/evictd/evictd/internal/api"
	"github.com/evictd/evictd/internal/config"
)

// addSocketFlag returns the client of whichever agent the command line names.
func addSocketFlag(cmd *cobra.Command) func() api.Client {
	socket := cmd.Flags().String("socket", "", "the agent's control socket (default $EVICTD_SOCKET, else your own agent's, else /run/evictd/evictd.sock)")
	return func() api.Client {
		if *socket == "" {
			return api.Client(config.ClientSocket())
		}
		return api.Client(*socket)
	}
}

func addStrictFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("strict", false, "fail if the agent gives no verdict, instead of going ahead")
}
