package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/cluster"
	"github.com/evictd/evictd/internal/report"
	"github.com/evictd/evictd/internal/sys/draw"
)

// podStory has all that is known of the pods that have had a name.
type podStory struct {
	Records []cluster.Entry `json:"records"`
	Pods    []cluster.Pod   `json:"pods"`
}

func newClusterExplainCommand(access *clusterAccess) *cobra.Command {
	cmd := &cobra.Command{
		Use: "explain POD", Short: "Say why a pod was evicted, even after it and its node have gone",
		Long: `Explain needs only the right to list events and pods in the pod's namespace. POD is
NAME, pod/NAME or NAMESPACE/NAME. It exits with 1 if nothing is known of the pod.`,
		Args: argumentsThat(func(args []string) bool { return len(args) == 1 }, "name one pod, as NAME or NAMESPACE/NAME"),
	}
	text := func(page *draw.Page, story podStory) { drawStory(page, story, time.Now()) }
	return withReport(cmd, text, func(args []string) (story podStory, err error) {
		name, err := access.takePod(args[0])
		if err != nil {
			return story, err
		}
		client, err := access.connect()
		if err != nil {
			return story, err
		}
		var history cluster.History
		namespace, err := access.inScope(func(namespace string) (err error) {
			history, err = client.History(cmd.Context(), namespace, name)
			return err
		})
		if err != nil {
			return story, err
		}
		pods, err := client.Pods(cmd.Context(), namespace, name)
		if warnOfEach(history.Gaps); err != nil {
			warn("cannot tell whether the pod is still there: %v", err)
		}
		if len(history.Entries)+len(pods) == 0 {
			return story, fmt.Errorf("nothing is known of a pod %q in %s\n%s", name, describeScope(namespace), expiryNote)
		}
		return podStory{history.Entries, append([]cluster.Pod{}, pods...)}, nil
	})
}

// takePod returns the pod's name, and has its namespace read if it names one.
func (a *clusterAccess) takePod(word string) (name string, err error) {
	name, given := word, &a.overrides.Context.Namespace
	if namespace, rest, has := strings.Cut(word, "/"); has {
		switch name = rest; {
		case namespace == "pod" || namespace == "pods":
		case *given != "" && *given != namespace:
			return "", usageError{fmt.Errorf("%.80q is not in the namespace %.80q", word, *given)}
		default:
			*given, a.allNamespaces = namespace, false
		}
	}
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return "", usageError{fmt.Errorf("%.80q is not the name of a pod", word)}
	}
	return name, nil
}

func drawStory(page *draw.Page, story podStory, now time.Time) {
	for _, e := range story.Records {
		verb := "was evicted by evictd"
		switch {
		case e.DryRun:
			verb = "would have been evicted (dry run)"
		case e.Action == cluster.Refuse:
			verb = "was refused"
		case e.Action == cluster.KillProcess:
			verb = "lost a process to evictd"
		case e.By == cluster.ByKubelet:
			verb = "was evicted by the kubelet"
		case e.By == cluster.ByKernel:
			verb = "was hit by the kernel's OOM killer"
		}
		page.Wrap(0, draw.Join(" ", draw.Bold.Of(e.String()+" "+verb),
			draw.Plain.Sprintf("on node %s at %s, %s ago.", e.Node, e.Time.Local().Format(time.DateTime), lapse(now.Sub(e.Time)))))
		page.Wrap(0, draw.Dim.Of(strings.TrimSpace(e.Message)))
		if e.Grounds != nil {
			drawGrounds(page, e.Signal, e.Grounds)
		}
		if e.DryRun {
			page.Sayf(2, "It was left alone. %s", describeOutcome(e.Instead))
		} else if e.Freed != nil {
			page.Sayf(2, "%s came back.", figure(e.Signal.Resource(), e.Freed))
		}
		page.Gap()
	}
	for _, p := range story.Pods {
		ofIt := slices.ContainsFunc(story.Records, func(e cluster.Entry) bool { return e.UID == p.UID })
		state := string(p.Phase)
		if p.Terminating {
			state = "being deleted"
		}
		if ofIt {
			page.Sayf(0, "%s is still there, and is %s.", p.Ref, state)
		} else {
			page.Sayf(0, "The pod that is now %s is %s, and no eviction of it is on record.", p.Ref, state)
		}
		if len(p.OOMKilled) > 0 {
			page.Sayf(2, "The kernel's OOM killer ended these containers: %s.", strings.Join(p.OOMKilled, ", "))
		}
	}
}

func drawGrounds(page *draw.Page, signal eviction.Signal, g *report.Grounds) {
	resource, kind := signal.Resource(), "hard"
	if g.Soft {
		kind = "soft"
	}
	if g.Code == eviction.CodeOverLimit {
		page.Sayf(2, "%s", describeOwnLimit(signal, g.Threshold))
	} else {
		page.Sayf(2, "%s was %s, against a %s threshold of %s.", signal, level(signal, &g.Available), kind, level(signal, &g.Threshold))
	}
	own := eviction.Rank{Fate: eviction.FateVictim, Gained: g.Gained, GainedOver: duration(g.GainedSeconds)}
	if ground := describeGround(&eviction.Reason{Signal: signal, Code: g.Code, Ranking: []eviction.Rank{own}}); ground != "" {
		page.Sayf(2, "%s", ground)
	}
	var parts []string
	for _, kind := range slices.Sorted(maps.Keys(g.UsageByKind)) {
		parts = append(parts, kind+" "+figure(resource, new(g.UsageByKind[kind])))
	}
	usage := figure(resource, g.Usage)
	if len(parts) > 0 {
		usage += " (" + strings.Join(parts, ", ") + ")"
	}
	if resource.Unit() == eviction.Count {
		page.Sayf(2, "It used %s %s, and had priority %d.", usage, resource, g.Priority)
		return
	}
	page.Sayf(2, "It used %s, requested %s, and had priority %d.", usage, figure(resource, &g.Request), g.Priority)
	if g.Code == eviction.CodeRelief && g.Usage != nil && *g.Usage > g.Request {
		page.Sayf(2, "A pod above its request goes before one within it. A resources.requests.%s that covers its use would put it behind those.", resource)
	}
}
