package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"

	"github.com/evictd/evictd/internal/cluster"
	"github.com/evictd/evictd/internal/report"
	"github.com/evictd/evictd/internal/sys/draw"
)

func newClusterNodesCommand(access *clusterAccess) *cobra.Command {
	cmd := &cobra.Command{
		Use: "nodes", Short: "List each node with its agent's mode, version, conditions, taints and thresholds", Args: noArguments,
		Long: `Nodes lists what each agent last reported, held against its pod and its Node in case
it has died since. Nodes that have the same thresholds share a number, and each set
is shown once beside the kubelet's.`,
	}
	selector := addSelectorFlag(cmd)
	return withReport(cmd, drawNodes, func([]string) ([]cluster.Node, error) {
		client, err := access.connect()
		if err != nil {
			return nil, err
		}
		nodes, unread, err := client.Nodes(cmd.Context(), selector.String())
		warnOfEach(unread)
		return nodes, err
	})
}

func drawNodes(page *draw.Page, nodes []cluster.Node) {
	if len(nodes) == 0 {
		page.Linef("There is no such node.")
		return
	}
	t := draw.Table{Headings: []string{"NODE", "MODE", "VERSION", "CONDITIONS", "TAINTS", "THRESHOLDS", "NOTE"}}
	sets := draw.Table{Headings: []string{"THRESHOLDS", "SIGNAL", "KIND", "EVICTD", "KUBELET"}}
	numbers, modes := map[string]string{}, map[cluster.Mode]int{}
	for _, n := range nodes {
		modes[n.Mode]++
		key := fmt.Sprint(n.Thresholds)
		if numbers[key] == "" && len(n.Thresholds) > 0 {
			numbers[key] = fmt.Sprint("#", len(numbers)+1)
			addThresholdSet(&sets, numbers[key], n.Thresholds)
		}
		var conditions []string
		for _, condition := range n.Conditions {
			conditions = append(conditions, strings.TrimSuffix(fmt.Sprintf("%s=%s", condition.Type, condition.Status), "="+string(corev1.ConditionTrue)))
		}
		note := n.Why
		if note == "" && len(n.Warnings) > 0 {
			note = fmt.Sprint("warnings: ", len(n.Warnings))
		}
		orDash := func(words ...string) string { return cmp.Or(strings.Join(words, ","), "-") }
		t.Add(n.Name, n.Mode, orDash(n.Version), orDash(conditions...), orDash(n.Taints...), orDash(numbers[key]), orDash(note))
	}
	page.Columns(0, t)
	if page.Gap(); len(sets.Rows) > 0 {
		page.Columns(0, sets)
		page.Gap()
	}
	page.Sayf(0, "%s", describeModes(modes))
}

func addThresholdSet(sets *draw.Table, number string, thresholds []report.Threshold) {
	for _, threshold := range thresholds {
		sets.Add(number, threshold.Signal, threshold.Kind, threshold.Value, cmp.Or(threshold.Kubelet, "-"))
	}
}

func describeModes(modes map[cluster.Mode]int) string {
	var counts []string
	for _, mode := range cluster.Modes {
		if modes[mode] > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", modes[mode], mode))
		}
	}
	return "Nodes: " + cmp.Or(strings.Join(counts, ", "), "none") + "."
}
