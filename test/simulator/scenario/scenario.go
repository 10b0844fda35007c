// Package scenario draws nodes and their workloads from a seed. A scenario says what every pod
// would do if nothing stopped it, so it is the future that the oracle knows.
package scenario

import (
	"fmt"
	"strings"
	"time"
)

// Resource is what runs short. The names are the columns of the traces.
type Resource string

// The resources.
const (
	Memory Resource = "memory"
	Disk   Resource = "disk"
	Tasks  Resource = "tasks"
)

var resources = []Resource{Memory, Disk, Tasks}

const mebibyte = 1 << 20

// Scenario is one episode on one node. Amounts are bytes or tasks.
type Scenario struct {
	Seed     uint64
	Resource Resource
	Length   time.Duration
	Capacity float64
	// Threshold is hard, unless it has a Grace. Then there is a hard one at half of it.
	Threshold float64
	Grace     time.Duration
	// Pods has what belongs to no pod as its first.
	Pods []Pod
	// Troubles counts the workloads that each take the node across its threshold.
	Troubles int

	// Noise is the most by which a node reading is off, and Lateness the most by which it is late.
	Noise    float64
	Lateness time.Duration
	// Missing is the share of node readings that fail.
	Missing float64
	// RestartAt, unless zero, is when the agent dies. It is back after Downtime.
	RestartAt time.Duration
}

// Downtime is RestartSec of the packaged unit.
const Downtime = time.Second

// Pod is a workload, and how it takes being stopped.
type Pod struct {
	Name      string
	Priority  int32
	Request   float64
	Host      bool
	Protected bool
	Age       time.Duration
	Base      float64
	Curve     Curve
	// KeptBase and KeptGrowth say which of the two would stay after the pod.
	KeptBase, KeptGrowth bool
	// Replaced means that an owner starts the same again after an eviction.
	Replaced bool
	// DeletedAt, unless zero, is when somebody else asks the pod to stop, and EndsAt when it does.
	DeletedAt, EndsAt time.Duration

	// WalkTime is how long sizing the pod takes. An Unreadable one has no statistics.
	WalkTime   time.Duration
	Unreadable bool
	// Refuses means that its disruption budget allows no eviction.
	Refuses bool
	// TermTime is how long it takes to obey SIGTERM, and KillTime to die of SIGKILL.
	TermTime, KillTime time.Duration
	// ReleaseTime is how long its resources then take to come back.
	ReleaseTime time.Duration
	// FailedStops is how many stops fail before one works.
	FailedStops int
}

// Evictable reports whether the pod was handed over.
func (p *Pod) Evictable() bool { return !p.Host && !p.Protected }

// Use returns what the pod holds at a time in its life, and the part of it that would stay.
func (p *Pod) Use(t time.Duration) (held, kept float64) {
	grown := p.Curve.At(t)
	if p.KeptBase {
		kept += p.Base
	}
	if p.KeptGrowth {
		kept += grown
	}
	return p.Base + grown, kept
}

// Amount writes an amount of the scenario's resource.
func (s *Scenario) Amount(amount float64) string {
	if s.Resource == Tasks {
		return fmt.Sprintf("%.0f", amount)
	}
	return fmt.Sprintf("%.1fMi", amount/mebibyte)
}

// Describe puts a pod in words.
func (s *Scenario) Describe(p *Pod) string {
	words := []string{fmt.Sprintf("%s: priority %d, request %s, base %s, %s", p.Name, p.Priority, s.Amount(p.Request), s.Amount(p.Base), p.Curve.Describe(s.Amount))}
	for _, trait := range []struct {
		holds bool
		words string
	}{
		{p.Protected, "protected"}, {p.KeptBase, "its base stays"}, {p.KeptGrowth, "its growth stays"}, {p.Replaced, "replaced by its owner"},
		{p.DeletedAt > 0, fmt.Sprintf("terminating from %.1fs to %.1fs", p.DeletedAt.Seconds(), p.EndsAt.Seconds())},
		{p.Unreadable, "unreadable"}, {p.Refuses, "its budget refuses"}, {p.FailedStops > 0, "stops fail at first"},
		{p.WalkTime > 100*time.Millisecond, fmt.Sprintf("sized in %.2fs", p.WalkTime.Seconds())},
		{p.KillTime+p.ReleaseTime > time.Second, fmt.Sprintf("dies in %.2fs, gives back in %.2fs", p.KillTime.Seconds(), p.ReleaseTime.Seconds())},
	} {
		if trait.holds {
			words = append(words, trait.words)
		}
	}
	return strings.Join(words, "; ")
}
