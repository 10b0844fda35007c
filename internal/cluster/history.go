package cluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/report"
	"github.com/evictd/evictd/internal/runtime/kube"
	"github.com/evictd/evictd/internal/sys/wait"
	"github.com/evictd/evictd/pod"
)

// What can befall a pod, and who does it.
const (
	Evict       = "evict"
	KillProcess = "kill-process"
	Refuse      = "refuse"
	OOMKill     = "oom-kill"

	ByEvictd  = "evictd"
	ByKubelet = "kubelet"
	ByKernel  = "kernel"
)

// Entry is one thing that befell a pod, or in a dry run would have.
type Entry struct {
	Time   time.Time `json:"time"`
	Action string    `json:"action"`
	By     string    `json:"by"`
	pod.Ref
	Node  string `json:"node"`
	Owner string `json:"owner,omitempty"`
	// Signal is empty, and Freed and Grounds are nil, where there is only a message.
	Signal  eviction.Signal `json:"signal"`
	Message string          `json:"message"`
	Freed   *int64          `json:"freed"`
	DryRun  bool            `json:"dryRun"`
	Grounds *report.Grounds `json:"grounds,omitempty"`
	// Count is that of a series of refusals, of which this is the latest.
	Count int32 `json:"count,omitempty"`
	// Instead is set in a dry run.
	Instead *Outcome `json:"instead,omitempty"`

	// recorded means that the entry is from an agent's record, and damaged that one could not be read.
	recorded, damaged bool
	fromStatus        bool
}

// History is what a caller may know, oldest first.
type History struct {
	Entries []Entry
	// Gaps say what may be missing.
	Gaps []string
}

// History reads a namespace, or all if it is empty. Given a name, it returns the entries of that pod alone.
func (c *Client) History(ctx context.Context, namespace, name string) (History, error) {
	selector := func(terms, nameField string) string {
		if name != "" {
			terms += "," + fields.OneTermEqualSelector(nameField, name).String()
		}
		return terms
	}
	theirs := wait.Go(func() ([]Entry, error) {
		evicted := selector("source="+ByKubelet+",reason="+report.ReasonEvicted, "involvedObject.name")
		return list(ctx, c, query{resource: "events", namespace: namespace, fields: evicted}, readEvents, entryOfEvent)
	})
	kept := wait.Go(func() ([]Entry, error) {
		ended := selector("status.phase!=Running,status.phase!=Pending", "metadata.name")
		return list(ctx, c, query{resource: "pods", namespace: namespace, fields: ended}, readPods, entryOfPod)
	})
	// A dry run's outcome may be another pod's end, so no name narrows this one.
	entries, err := list(ctx, c, query{resource: "events", namespace: namespace, fields: "involvedObject.kind=Pod,source=" + ByEvictd}, readEvents, entryOfEvent)
	if err != nil {
		return History{}, err
	}
	h := History{Gaps: gapsIn(entries)}
	for _, source := range []struct {
		what string
		call *wait.Call[[]Entry]
	}{{"the kubelet's events", theirs}, {"pods that are kept as Evicted", kept}} {
		more, err := source.call.Wait(ctx)
		if entries = append(entries, more...); err != nil {
			h.Gaps = append(h.Gaps, fmt.Sprintf("leaving out %s: %v", source.what, err))
		}
	}
	entries = withoutRepeats(entries)
	slices.SortStableFunc(entries, func(a, b Entry) int { return a.Time.Compare(b.Time) })
	findOutcomes(entries)
	h.Entries = slices.DeleteFunc(entries, func(e Entry) bool { return name != "" && e.Name != name })
	return h, nil
}

func gapsIn(entries []Entry) (gaps []string) {
	damaged, full, perNode := 0, 0, map[string]int{}
	for _, e := range entries {
		if e.damaged {
			damaged++
		} else if e.recorded {
			if perNode[e.Node]++; perNode[e.Node] == report.RecordsRenewed {
				full++
			}
		}
	}
	if damaged > 0 {
		gaps = append(gaps, fmt.Sprintf("events whose record is damaged or from a later evictd, and that show only their message: %d", damaged))
	}
	if full > 0 {
		gaps = append(gaps, fmt.Sprintf("nodes that have as many records as an agent renews (%d), so that earlier ones may have expired: %d", report.RecordsRenewed, full))
	}
	return gaps
}

// withoutRepeats keeps the first entry of each deed, which Events and a pod's status may all tell of.
func withoutRepeats(entries []Entry) []Entry {
	type deed struct {
		pod.Ref
		action, by string
		dryRun     bool
	}
	seen, unique := map[deed]int{}, []Entry{}
	for _, e := range entries {
		d := deed{e.Ref, e.Action, e.By, e.DryRun}
		// A status that the agent could not annotate looks like the kubelet's.
		if _, ours := seen[deed{e.Ref, e.Action, ByEvictd, false}]; ours && e.fromStatus {
			continue
		}
		if first, repeated := seen[d]; !repeated || e.Action == OOMKill || e.Action == KillProcess {
			seen[d], unique = len(unique), append(unique, e)
		} else if unique[first].Message == kube.Unexplained {
			unique[first].Message = e.Message
		}
	}
	return unique
}

// refusalOpenings begin the messages of the Events that admission writes, which have the reason of an eviction.
var refusalOpenings = []string{"The node had condition", "The node is drained", kube.RejectionPrefix}

func actionOf(message string) string {
	if slices.ContainsFunc(refusalOpenings, func(opening string) bool { return strings.HasPrefix(message, opening) }) {
		return Refuse
	}
	return Evict
}

// entryOfEvent passes over an Event about a pod of another namespace, as its author need have no right there.
func entryOfEvent(event *corev1.Event) (Entry, bool) {
	about := event.InvolvedObject
	e := Entry{
		Time: event.LastTimestamp.UTC(), Action: Evict, By: event.Source.Component, Node: report.Clip(event.Source.Host), Message: report.Clip(event.Message),
		Ref: pod.Ref{Namespace: event.Namespace, Name: report.Clip(about.Name), UID: report.Clip(string(about.UID))},
	}
	if event.LastTimestamp.IsZero() {
		e.Time = event.CreationTimestamp.UTC()
	}
	switch event.Reason {
	case report.ReasonEvicted:
		if e.Action = actionOf(e.Message); e.Action == Refuse {
			e.Count = event.Count
		}
	case report.ReasonProcessKilled:
		e.Action = KillProcess
	case report.ReasonWouldEvict:
		e.DryRun = true
	case report.ReasonSawEviction:
		e.By = ByKubelet
	case report.ReasonSawOOMKill:
		e.Action, e.By, e.Message = OOMKill, ByKernel, "The kernel's OOM killer took a process of the pod. "
	default:
		return e, false
	}
	if text, has := event.Annotations[report.RecordAnnotation]; has {
		record, err := report.ParseRecord(text)
		if e.recorded = err == nil && plausible(record.Time); e.recorded {
			e.Time, e.Owner, e.Signal = record.Time.UTC(), record.Owner, record.Signal
			e.Message, e.Freed, e.Grounds = cmp.Or(record.Message, e.Message), record.Freed, record.Grounds
		}
		e.damaged = !e.recorded
	}
	return e, about.Kind == "Pod" && about.Namespace == event.Namespace && plausible(e.Time)
}

// plausible keeps out a forged time that JSON could not hold.
func plausible(t time.Time) bool { return t.Unix() > 0 && t.UTC().Year() < 9999 }

func entryOfPod(p *corev1.Pod) (Entry, bool) {
	told, evicted := kube.EvictionIn(p)
	e := Entry{
		Time: told.Time, Action: actionOf(told.Message), By: ByKubelet, Node: p.Spec.NodeName, Message: report.Clip(told.Message),
		Ref: pod.Ref{Namespace: p.Namespace, Name: p.Name, UID: string(p.UID)}, fromStatus: true,
	}
	if told.ByAgent {
		e.By = ByEvictd
	}
	if owner := metav1.GetControllerOfNoCopy(p); owner != nil {
		e.Owner = report.Clip(owner.Kind + "/" + owner.Name)
	}
	return e, evicted && plausible(e.Time)
}

// Pod is one that the API server still has.
type Pod struct {
	pod.Ref
	Node  string          `json:"node"`
	Phase corev1.PodPhase `json:"phase"`
	// Terminating means that it is being deleted.
	Terminating bool `json:"terminating,omitempty"`
	// OOMKilled names the containers whose latest end was the kernel's doing.
	OOMKilled []string `json:"oomKilled,omitempty"`
}

// Pods returns those of a name in a namespace, or in all if it is empty.
func (c *Client) Pods(ctx context.Context, namespace, name string) ([]Pod, error) {
	named := query{resource: "pods", namespace: namespace, fields: fields.OneTermEqualSelector("metadata.name", name).String()}
	return list(ctx, c, named, readPods, func(p *corev1.Pod) (Pod, bool) {
		found := Pod{Ref: pod.Ref{Namespace: p.Namespace, Name: p.Name, UID: string(p.UID)}, Node: p.Spec.NodeName, Phase: p.Status.Phase}
		found.Terminating = p.DeletionTimestamp != nil
		for _, c := range slices.Concat(p.Status.InitContainerStatuses, p.Status.ContainerStatuses) {
			if end := cmp.Or(c.State.Terminated, c.LastTerminationState.Terminated); end != nil && end.Reason == "OOMKilled" {
				found.OOMKilled = append(found.OOMKilled, c.Name)
			}
		}
		return found, true
	})
}
