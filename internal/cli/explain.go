package cli

import (
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/inspect"
	"github.com/evictd/evictd/internal/runtime/buildkit"
	"github.com/evictd/evictd/internal/runtime/cri"
	"github.com/evictd/evictd/internal/runtime/docker"
	"github.com/evictd/evictd/internal/runtime/registry"
	"github.com/evictd/evictd/internal/sys/draw"
)

// orderCaveat goes with each line that is not a decision.
const orderCaveat = "Pods above their request go first, then the lower priority, then the larger excess. " +
	"The first in line may be spared: only the pods that are needed to end a shortage are evicted."

func newExplainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "explain [POD]", Short: "Say why a pod was evicted, or who would go next and why",
		Long: `Explain gives, for a pod that was evicted, the ground, the readings, the garbage that
went first, the ranking, what came back and, to root, the end of its log. For a living pod
it gives its place in each line, and what would move it. With no POD it explains the last
eviction and who would go next. POD is NAME, NAMESPACE/NAME, or a UID or the start of one.`,
		Args: argumentsThat(func(args []string) bool { return len(args) <= 1 && !slices.Contains(args, "") }, "explain takes the name of one pod, or nothing"),
	}
	client := addSocketFlag(cmd)
	text := func(page *draw.Page, e inspect.Explanation) {
		drawExplanation(page, e, cmd.Flags().NArg() > 0, time.Now())
	}
	return withReport(cmd, text, func([]string) (inspect.Explanation, error) {
		return client().Explain(cmd.Context(), cmd.Flags().Arg(0))
	})
}

func drawExplanation(page *draw.Page, explanation inspect.Explanation, named bool, now time.Time) {
	if explanation.Earlier > 0 {
		page.Wrap(0, draw.Dim.Sprintf("Earlier evictions, in \"evictd history\": %d.", explanation.Earlier))
	}
	for _, kill := range explanation.ProcessKills {
		page.Gap()
		drawProcessKill(page, kill, now)
	}
	for _, past := range explanation.Evictions {
		page.Gap()
		drawEviction(page, past, now)
	}
	if !named && len(explanation.Evictions) == 0 {
		page.Sayf(0, "Nothing has been evicted.")
	}
	page.Gap()
	switch {
	case explanation.Pod != nil:
		drawLiving(page, *explanation.Pod, explanation.Places, len(explanation.ProcessKills) > 0)
	case named && len(explanation.Evictions) > 0:
		drawRuleForVictim(page, explanation.Evictions[len(explanation.Evictions)-1].Record)
	case !named:
		drawCauses(page, 0, "Who is using up the node:", explanation.Causes)
		page.Gap()
		drawNext(page, explanation.Next)
	}
}

func drawNext(page *draw.Page, lines []inspect.Line) {
	switch {
	case len(lines) == 0:
		page.Sayf(0, "No threshold is set, so no pod is in line.")
		return
	case len(lines[0].Ranking) == 0:
		page.Sayf(0, "There are no pods, so none is in line.")
		return
	}
	page.Wrap(0, draw.Bold.Sprintf("Next in line for %s, which is nearest to a threshold:", lines[0].Signal))
	page.Table(2, lineTable(lines[0].Signal, lines[0].Ranking))
	page.Gap()
	for _, line := range lines[1:] {
		if first := line.Ranking[0]; first.Fate == eviction.FateUndecided {
			page.Sayf(0, "First for %s: %s, at priority %d, %s.", line.Signal, first.Ref, first.Priority, describeUsage(line.Signal, first))
		}
	}
	page.Gap()
	page.Wrap(0, draw.Dim.Of(orderCaveat))
}

func requestable(signal eviction.Signal) bool {
	return signal.Resource() == eviction.Memory || signal.Resource() == eviction.Storage
}

func describeUsage(signal eviction.Signal, rank eviction.Rank) string {
	text := "using " + figure(signal.Resource(), rank.Usage)
	switch {
	case rank.Usage == nil:
		return "with its usage unknown"
	case !requestable(signal):
		return text
	case rank.Request == 0:
		return text + " with no request"
	case *rank.Usage > rank.Request:
		return text + ", above its request of " + figure(signal.Resource(), &rank.Request)
	default:
		return text + ", within its request of " + figure(signal.Resource(), &rank.Request)
	}
}

func drawLiving(page *draw.Page, p inspect.Pod, places []inspect.Place, lostProcess bool) {
	page.Wrap(0, draw.Join(" ", draw.Bold.Of(p.String()+" is"), stateOf(p), draw.Plain.Sprintf("(%s, priority %d, UID %s).", p.Runtime, p.Priority, p.UID)))
	if !p.Evictable() && p.Divisible() && lostProcess {
		page.Sayf(0, "Its protection keeps it from eviction, but with singleProcessKill: all it can lose its largest process.")
		return
	}
	if !p.Evictable() {
		page.Sayf(0, "It is never evicted.")
		return
	}
	if !slices.ContainsFunc(places, func(place inspect.Place) bool { return place.Place > 0 }) {
		page.Sayf(0, "It is in no line, as its stop has been decided.")
		return
	}
	descriptor := append(registry.Named(p.Runtime), cri.Descriptor)[0] // A newer agent may have other runtimes.
	words, takesRule := descriptor.Advice, descriptor.Containers && !descriptor.Orchestrated
	if p.Runtime == docker.Name && p.Namespace == buildkit.Namespace {
		words, takesRule = buildkit.Advice, false // A step is over before a rule could be loaded.
	}
	for _, place := range places {
		page.Gap()
		text := fmt.Sprintf("place %d of %d, %s.", place.Place, place.Of, describeUsage(place.Signal, place.Rank))
		if !place.Watched {
			text += " No threshold is set."
		}
		page.Wrap(0, draw.Join(" ", draw.Bold.Of(string(place.Signal)+":"), draw.Plain.Of(text)))
		if move := place.ByRequest; move != nil {
			page.Sayf(2, "A request above its usage would give it place %d:", move.Place)
			page.Wrap(4, draw.Cyan.Sprintf(words.Request, place.Signal.Resource(), move.Value>>20))
		}
		if move := place.ByPriority; move != nil {
			page.Sayf(2, "A priority above that of %s would give it place %d:", move.Behind, move.Place)
			page.Wrap(4, draw.Cyan.Sprintf(words.Priority, move.Value))
		}
	}
	page.Gap()
	if limit := p.Limits.EphemeralStorage; limit > 0 {
		page.Sayf(0, "Its storage limit of %s holds whatever its place.", figure(eviction.Storage, &limit))
	}
	page.Wrap(0, draw.Join(" ", draw.Plain.Of("To keep it out of every line:"), draw.Cyan.Of(words.Protection)))
	if takesRule {
		drawRuleForLiving(page, p.Name, places)
	}
	page.Wrap(0, draw.Dim.Of(orderCaveat))
}
