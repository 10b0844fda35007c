package cluster

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/evictd/evictd/internal/report"
	"github.com/evictd/evictd/pod"
)

// OutcomeKind is what happened in place of a dry run's eviction.
type OutcomeKind string

// The outcomes. "Another" is a pod of the same node, within [report.Aftermath].
const (
	KubeletEvictedIt      OutcomeKind = "kubelet-evicted-it"
	KernelKilledIt        OutcomeKind = "kernel-killed-it"
	KubeletEvictedAnother OutcomeKind = "kubelet-evicted-another"
	KernelKilledAnother   OutcomeKind = "kernel-killed-another"
	// EvictdEvictedIt follows the end of the dry run.
	EvictdEvictedIt OutcomeKind = "evictd-evicted-it"
	Nothing         OutcomeKind = "nothing"
)

// OutcomeKinds lists them all.
var OutcomeKinds = []OutcomeKind{KubeletEvictedIt, KernelKilledIt, KubeletEvictedAnother, KernelKilledAnother, EvictdEvictedIt, Nothing}

var (
	ownOutcomes   = map[string]OutcomeKind{ByKubelet: KubeletEvictedIt, ByKernel: KernelKilledIt, ByEvictd: EvictdEvictedIt}
	otherOutcomes = map[string]OutcomeKind{ByKubelet: KubeletEvictedAnother, ByKernel: KernelKilledAnother}
)

// Outcome has no pod or delay if nothing happened.
type Outcome struct {
	Kind         OutcomeKind `json:"kind"`
	Pod          *pod.Ref    `json:"pod,omitempty"`
	AfterSeconds float64     `json:"afterSeconds,omitempty"`
}

// ends reports whether the entry is of a pod that was really evicted, or lost a process to the kernel.
func (e Entry) ends() bool { return !e.DryRun && (e.Action == Evict || e.Action == OOMKill) }

// index has entries in the order of time.
type index[K comparable] map[K][]*Entry

// firstSince goes by whole seconds, which is all that the kubelet's times have.
func (x index[K]) firstSince(key K, at time.Time) *Entry {
	entries := x[key]
	if i, _ := slices.BinarySearchFunc(entries, at.Truncate(time.Second), func(e *Entry, t time.Time) int { return e.Time.Compare(t) }); i < len(entries) {
		return entries[i]
	}
	return nil
}

// findOutcomes takes entries in the order of time. A pod's own end counts however late it came.
func findOutcomes(entries []Entry) {
	ofPod, ofNode := index[pod.Ref]{}, index[string]{}
	for i := range entries {
		if e := &entries[i]; e.ends() {
			if ofPod[e.Ref] = append(ofPod[e.Ref], e); e.By != ByEvictd {
				ofNode[e.Node] = append(ofNode[e.Node], e)
			}
		}
	}
	for i := range entries {
		choice := &entries[i]
		if !choice.DryRun {
			continue
		}
		outcome := func(kinds map[string]OutcomeKind, end *Entry) *Outcome {
			return &Outcome{kinds[end.By], new(end.Ref), max(end.Time.Sub(choice.Time), 0).Seconds()}
		}
		if own := ofPod.firstSince(choice.Ref, choice.Time); own != nil {
			choice.Instead = outcome(ownOutcomes, own)
		} else if other := ofNode.firstSince(choice.Node, choice.Time); other != nil && other.Time.Sub(choice.Time) <= report.Aftermath {
			choice.Instead = outcome(otherOutcomes, other)
		} else {
			choice.Instead = &Outcome{Kind: Nothing}
		}
	}
}

// Summary sums up a history.
type Summary struct {
	// Evicted and Refused count what evictd did, and KubeletEvicted and OOMKilled what the others did.
	Evicted        int `json:"evicted"`
	Refused        int `json:"refused"`
	KubeletEvicted int `json:"kubeletEvicted"`
	OOMKilled      int `json:"oomKilled"`
	// ProcessesKilled counts the times that evictd took only one process of a pod.
	ProcessesKilled int `json:"processesKilled,omitempty"`

	// WouldEvict counts the choices of dry runs, and the next four share them out.
	WouldEvict int                 `json:"wouldEvict"`
	Instead    map[OutcomeKind]int `json:"instead"`
	Nodes      []Tally             `json:"nodes"`
	Workloads  []Tally             `json:"workloads"`
	Signals    []Tally             `json:"signals"`
	// Unforeseen counts the pods that the kubelet or the kernel took during a dry run, with no choice before.
	Unforeseen int `json:"unforeseen"`
}

// Tally counts the choices that have something in common, and those after which nothing happened.
type Tally struct {
	Name    string `json:"name"`
	Count   int    `json:"count"`
	Nothing int    `json:"nothing"`
}

// Summarize sums up the shown entries. All has these, and any that a filter has left out.
func Summarize(shown, all []Entry) Summary {
	chosen, choices := map[pod.Ref]time.Time{}, index[string]{}
	for i := range all {
		if e := &all[i]; e.DryRun {
			chosen[e.Ref], choices[e.Node] = e.Time, append(choices[e.Node], e)
		}
	}
	foreseen := func(e Entry) bool {
		at, own := chosen[e.Ref]
		near := choices.firstSince(e.Node, e.Time.Add(-report.Aftermath))
		return own && at.Unix() <= e.Time.Unix() || near != nil && near.Time.Unix() <= e.Time.Unix()
	}
	s := Summary{Refused: countRefusals(shown), Instead: map[OutcomeKind]int{}}
	for _, e := range shown {
		switch {
		case e.DryRun:
			s.WouldEvict++
			s.Instead[e.Instead.Kind]++
		case e.Action == Refuse:
		case e.Action == KillProcess:
			s.ProcessesKilled++
		case e.By == ByEvictd:
			s.Evicted++
		case e.By == ByKubelet:
			s.KubeletEvicted++
		default:
			s.OOMKilled++
		}
		// Only a dry run makes a record of what others do.
		if e.recorded && e.By != ByEvictd && !foreseen(e) {
			s.Unforeseen++
		}
	}
	s.Nodes = tally(shown, func(e Entry) string { return e.Node })
	s.Workloads = tally(shown, func(e Entry) string { return e.Namespace + "/" + cmp.Or(e.Owner, "Pod/"+e.Name) })
	s.Signals = tally(shown, func(e Entry) string { return string(e.Signal) })
	return s
}

// countRefusals takes the greater of two counts in each place, as an Event counts a series whose pods may all be kept.
func countRefusals(entries []Entry) (total int) {
	type place struct{ namespace, node string }
	named, counted := map[place]int{}, map[place]int{}
	for _, e := range entries {
		if p := (place{e.Namespace, e.Node}); e.Action == Refuse && e.By == ByEvictd {
			named[p]++
			counted[p] += int(max(e.Count, 0))
		}
	}
	for p := range named {
		total += max(named[p], counted[p])
	}
	return total
}

// tally has the most frequent first.
func tally(entries []Entry, nameOf func(Entry) string) []Tally {
	byName := map[string]Tally{}
	for _, e := range entries {
		if e.DryRun {
			t := byName[nameOf(e)]
			if t.Name, t.Count = nameOf(e), t.Count+1; e.Instead.Kind == Nothing {
				t.Nothing++
			}
			byName[t.Name] = t
		}
	}
	tallies := slices.AppendSeq([]Tally{}, maps.Values(byName))
	slices.SortFunc(tallies, func(a, b Tally) int { return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Name, b.Name)) })
	return tallies
}
