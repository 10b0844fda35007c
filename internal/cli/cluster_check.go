package cli

import (
	"github.com/spf13/cobra"

	"github.com/evictd/evictd/internal/cluster"
	"github.com/evictd/evictd/internal/sys/draw"
)

// nodesNamed bounds the nodes that the text names for one finding.
const nodesNamed = 5

func newClusterCheckCommand(access *clusterAccess) *cobra.Command {
	cmd := &cobra.Command{
		Use: "check", Short: "Find nodes without a working agent, and workloads that the taints would keep off", Args: noArguments,
		Long: `Check looks at the agents and their warnings, the admission policy, cluster-autoscaler,
and the tolerations of whatever runs under the kubelet's pressure. It reads every
namespace unless given -n. It exits with 1 if it finds a problem or could not read
something, and with 0 if there are only warnings.`,
	}
	selector, output := addSelectorFlag(cmd), addOutputFlag(cmd)
	cmd.RunE = func(*cobra.Command, []string) error {
		client, err := access.connect()
		if err != nil {
			return err
		}
		namespace := access.overrides.Context.Namespace
		if access.allNamespaces {
			namespace = ""
		}
		check, err := client.Check(cmd.Context(), selector.String(), namespace)
		if err == nil {
			err = output.print(check, func(page *draw.Page) { drawClusterCheck(page, check, access.kubectl) })
		}
		if err == nil && !check.Passed() {
			return exitError(exitFailure)
		}
		return err
	}
	return cmd
}

func drawClusterCheck(page *draw.Page, check cluster.Check, kubectl func([]string) string) {
	if len(check.Nodes) > 0 {
		page.Sayf(0, "%s", describeModes(check.Nodes))
	}
	for _, finding := range check.Findings {
		page.Gap()
		label := draw.Yellow.Of("Warning:")
		if finding.Problem {
			label = draw.Red.Of("Problem:")
		}
		page.Wrap(0, draw.Join(" ", label, draw.Plain.Of(finding.Message)))
		if len(finding.Nodes) > 0 {
			page.Sayf(2, "On %s", draw.Abridged(finding.Nodes, nodesNamed))
		}
		if finding.Kubectl != nil {
			page.Whole(draw.Cyan.Of("  " + kubectl(finding.Kubectl)))
		}
	}
	page.Gap()
	for _, unread := range check.Unread {
		page.Wrap(0, draw.Join(" ", draw.Red.Of("Incomplete:"), draw.Plain.Of(unread)))
	}
	if check.Passed() {
		page.Linef("No problem was found.")
	}
}
