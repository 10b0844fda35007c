package cli

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/evictd/evictd/internal/cluster"
	"github.com/evictd/evictd/internal/journal"
	"github.com/evictd/evictd/internal/sys/draw"
)

// talliesShown bounds each of the summary's tables in the text.
const talliesShown = 10

func newClusterHistoryCommand(access *clusterAccess) *cobra.Command {
	cmd := &cobra.Command{
		Use: "history", Short: "List the evictions in the cluster, oldest first, and sum up a dry run", Args: noArguments,
		Long: `History lists whom evictd and the kubelets evicted, from the Events and the pods that
the API server still has. For a dry run with reportDryRun it lists whom evictd would
have evicted, and what the kubelet or the kernel did instead.`,
	}
	var since moment
	var nodes patterns
	cmd.Flags().Var(&since, "since", "only from this `time` on: an age such as 90m or 7d, or a local time such as 2026-12-25")
	cmd.Flags().Var(&nodes, "node", "only the nodes that match this `list` of patterns")
	summaryOnly, output := cmd.Flags().Bool("summary", false, "print the summary alone"), addOutputFlag(cmd)
	cmd.RunE = func(*cobra.Command, []string) error {
		client, err := access.connect()
		if err != nil {
			return err
		}
		var history cluster.History
		namespace, err := access.inScope(func(namespace string) (err error) {
			history, err = client.History(cmd.Context(), namespace, "")
			return err
		})
		if err != nil {
			return err
		}
		warnOfEach(history.Gaps)
		shown := slices.DeleteFunc(slices.Clone(history.Entries), func(e cluster.Entry) bool { return e.Time.Before(since.Time) || !nodes.match(e.Node) })
		summary := cluster.Summarize(shown, history.Entries)
		var report any = shown
		if *summaryOnly {
			report = summary
		}
		return output.print(report, func(page *draw.Page) {
			switch {
			case len(history.Entries) == 0:
				page.Sayf(0, "No eviction is on record in %s. %s", describeScope(namespace), expiryNote)
				return
			case len(shown) == 0:
				page.Sayf(0, "No record passes the filters. There are %d in %s.", len(history.Entries), describeScope(namespace))
				return
			case !*summaryOnly:
				drawEntries(page, shown)
			}
			drawSummary(page, summary, namespace, shown[0].Time)
		})
	}
	return cmd
}

const expiryNote = "An Event lasts an hour by default, unless its node's agent runs with eventRetention."

func drawEntries(page *draw.Page, entries []cluster.Entry) {
	t := draw.Table{Headings: []string{"TIME", "ACTION", "BY", "POD", "NODE", "SIGNAL", "WHY"}}
	for _, e := range entries {
		action, why := e.Action, roundedMessage(journal.Record{Action: e.Action, Signal: e.Signal, Message: e.Message})
		if e.DryRun {
			action, why = "would-evict", describeOutcome(e.Instead)+" "+why
		} else if e.Count > 1 {
			action += fmt.Sprintf(" (%d)", e.Count)
		}
		t.Add(e.Time.Local().Format(time.DateTime), action, e.By, e.String(), cmp.Or(e.Node, "-"), cmp.Or(e.Signal, "-"), why)
	}
	page.Columns(0, t)
	page.Gap()
}

var outcomeWords = map[cluster.OutcomeKind]string{
	cluster.KubeletEvictedIt: "The kubelet evicted it", cluster.KernelKilledIt: "The kernel's OOM killer hit it",
	cluster.KubeletEvictedAnother: "The kubelet evicted another pod", cluster.KernelKilledAnother: "The kernel's OOM killer hit another pod",
	cluster.EvictdEvictedIt: "Once enforcing, evictd evicted it", cluster.Nothing: "Nothing was seen to happen",
}

func describeOutcome(outcome *cluster.Outcome) string {
	words := outcomeWords[outcome.Kind]
	switch outcome.Kind {
	case cluster.Nothing:
		return words + "."
	case cluster.KubeletEvictedAnother, cluster.KernelKilledAnother:
		words += ", " + outcome.Pod.String() + ","
	default:
	}
	return fmt.Sprintf("%s %s later.", words, lapse(duration(outcome.AfterSeconds)))
}

func drawSummary(page *draw.Page, s cluster.Summary, namespace string, oldest time.Time) {
	counts := fmt.Sprintf("%d evicted and %d refused by evictd, %d evicted by the kubelet", s.Evicted, s.Refused, s.KubeletEvicted)
	if s.OOMKilled > 0 { // Only a dry run tells of these, so a zero would mislead.
		counts += fmt.Sprintf(", %d hit by the OOM killer", s.OOMKilled)
	}
	if s.ProcessesKilled > 0 {
		counts += fmt.Sprintf(", %d single processes killed by evictd", s.ProcessesKilled)
	}
	page.Sayf(0, "Since %s, in %s: %s.", oldest.Local().Format(time.DateTime), describeScope(namespace), counts)
	if s.WouldEvict+s.Unforeseen == 0 {
		return
	}
	page.Gap()
	page.Wrap(0, draw.Bold.Sprintf("The dry run would have evicted %d.", s.WouldEvict))
	outcomes := draw.Table{Headings: []string{"INSTEAD", "PODS"}}
	for _, kind := range cluster.OutcomeKinds {
		if s.Instead[kind] > 0 {
			outcomes.Add(outcomeWords[kind], s.Instead[kind])
		}
	}
	if s.WouldEvict > 0 {
		page.Columns(2, outcomes)
		drawTallies(page, "WORKLOAD", s.Workloads)
		drawTallies(page, "NODE", s.Nodes)
		drawTallies(page, "SIGNAL", s.Signals)
	}
	page.Gap()
	page.Sayf(0, "Pods that the kubelet or the kernel took where the dry run had chosen none: %d.", s.Unforeseen)
	if namespace != "" {
		page.Sayf(0, "What befell the pods of other namespaces is not counted.")
	}
}

func drawTallies(page *draw.Page, heading string, tallies []cluster.Tally) {
	page.Gap()
	t := draw.Table{Headings: []string{heading, "WOULD EVICT", "NOTHING HAPPENED"}}
	for _, tally := range tallies[:min(len(tallies), talliesShown)] {
		t.Add(cmp.Or(tally.Name, "-"), tally.Count, tally.Nothing)
	}
	page.Columns(2, t)
	if more := len(tallies) - talliesShown; more > 0 {
		page.Sayf(2, "--summary -o json has %d more.", more)
	}
}
