package cli

import (
	"context"
	"errors"
	"log/slog"
	"strings"

	"github.com/spf13/cobra"

	"github.com/evictd/evictd/internal/config"
	"github.com/evictd/evictd/internal/runtime/kube"
)

func newUntaintCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "untaint [agent flags] [NODE... | --all]", Short: "Remove the agent's taints and conditions from Kubernetes nodes",
		Long: `Untaint removes the agent's taints, with either prefix, and the conditions
Evictd* from the named nodes or from this one. Stop the agent first, or it
puts them back. Given no node and settings that do not use Kubernetes, it does nothing.`,
		Example: `  evictd untaint --config /etc/evictd/config.yaml --config-dir /etc/evictd/conf.d
  evictd untaint --kubeconfig ~/.kube/config --all`,
	}
	flags := config.AddFlags(cmd.Flags())
	listOnly(cmd, "config", "config-dir", "kubeconfig", "hostname-override", "runtime", "dry-run")
	all := cmd.Flags().Bool("all", false, "remove them from every node of the cluster")
	cmd.RunE = func(cmd *cobra.Command, nodes []string) error {
		settings, err := flags.Load()
		if err != nil {
			return usageError{err}
		}
		switch {
		case *all && len(nodes) > 0:
			return usageError{errors.New("give either --all or the names of nodes")}
		case *all && settings.DryRun:
			warn("leaving the nodes as they are, as this is a dry run")
		case *all:
			return kube.WithdrawAll(cmd.Context(), settings.Kubeconfig)
		case len(nodes) == 0 && (settings.Uses(kube.Name) || settings.Kubeconfig != ""):
			nodes = []string{settings.NodeName}
		}
		var failures []error
		for _, node := range nodes {
			if node = strings.TrimPrefix(node, "node/"); settings.DryRun && settings.ReportDryRun {
				warn("removing only the agent's status from node %s, as this is a dry run", node)
				failures = append(failures, kube.WithdrawStatus(cmd.Context(), settings.Kubeconfig, node))
				continue
			} else if settings.DryRun {
				warn("leaving node %s as it is, as this is a dry run", node)
				continue
			}
			failures = append(failures, kube.Withdraw(cmd.Context(), settings.Kubeconfig, node))
		}
		return errors.Join(failures...)
	}
	return cmd
}

// untaintIfUninstalled follows the agent's stop. Across a restart or an update the taints stay.
func untaintIfUninstalled(settings *config.Settings, log *slog.Logger) {
	if settings.DaemonSet == "" || !settings.Uses(kube.Name) {
		return
	}
	gone, err := kube.DaemonSetGone(context.Background(), settings.Kubeconfig, settings.DaemonSet)
	if gone {
		err = kube.Withdraw(context.Background(), settings.Kubeconfig, settings.NodeName)
	}
	switch {
	case err != nil:
		log.Warn(`the node keeps the agent's taints and conditions; after an uninstall, run "evictd untaint"`, "error", err)
	case gone:
		log.Info("removed the agent's taints and conditions, as its DaemonSet is gone")
	}
}
