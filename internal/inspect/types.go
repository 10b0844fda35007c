package inspect

import (
	"slices"
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/admit"
	"github.com/evictd/evictd/internal/admit/queue"
	"github.com/evictd/evictd/internal/admit/quota"
	"github.com/evictd/evictd/internal/monitor"
	"github.com/evictd/evictd/internal/monitor/features"
	"github.com/evictd/evictd/internal/sys/dirtree"
	"github.com/evictd/evictd/internal/sys/machine"
	"github.com/evictd/evictd/pod"
)

// Status is the answer of GET /v1/status. A figure that is unknown is null.
type Status struct {
	Node       string           `json:"node"`
	Version    string           `json:"version"`
	Cgroups    string           `json:"cgroups"`
	DryRun     bool             `json:"dryRun"`
	Conditions []Condition      `json:"conditions"`
	Signals    []Signal         `json:"signals"`
	Pods       []Pod            `json:"pods"`
	Sources    []monitor.Source `json:"sources"`
	// Causes has who is using up each resource that is near a threshold, the largest gain first.
	Causes []eviction.Cause `json:"causes"`
	// Machine has the facts that cadvisor gives.
	Machine machine.Info `json:"machine"`
	// Quotas has each namespace and user that a quota bounds.
	Quotas []quota.Standing `json:"quotas"`
	// Queue has the jobs that wait, in order.
	Queue []queue.Waiting `json:"queue"`
	// Drained is null unless a drain has closed the node to new pods.
	Drained *admit.DrainOrder `json:"drained"`
	// OOMKills counts the kernel's OOM kills on the node since the agent started.
	OOMKills int64    `json:"oomKills"`
	Warnings []string `json:"warnings"`
	// Missing has the features of the kernel that the agent cannot use. Those that it needs are among the warnings too.
	Missing []features.Gap `json:"missing"`
	// Unowned and Line are as the [StatusQuery] asks.
	Unowned []Unowned `json:"unowned"`
	Line    *Line     `json:"line,omitempty"`
}

// Condition is one kind of pressure.
type Condition struct {
	Type   eviction.ConditionType `json:"type"`
	Status eviction.Status        `json:"status"`
	Since  time.Time              `json:"since"`
	// ClearsAt is the end of the transition period, if only that keeps the condition true. A signal that
	// has recovered far brings it forward, to the end of the recovery period.
	ClearsAt *time.Time `json:"clearsAt,omitempty"`
}

// Signal is one reading, with the thresholds on it.
type Signal struct {
	Signal    eviction.Signal `json:"signal"`
	Available *int64          `json:"available"`
	Capacity  *int64          `json:"capacity"`
	// Decline is negative while Available rises.
	Decline *int64 `json:"declinePerSecond"`
	// Mount and Device are set for a filesystem. Equal devices are the same one.
	Mount      string      `json:"mount,omitempty"`
	Device     string      `json:"device,omitempty"`
	Thresholds []Threshold `json:"thresholds"`
}

// Threshold is where one threshold stands.
type Threshold struct {
	Signal  eviction.Signal `json:"signal"`
	Kind    string          `json:"kind"`
	Setting string          `json:"setting"`
	// Value is the amount available below which the threshold is met.
	Value    *int64     `json:"value"`
	Met      bool       `json:"met"`
	MetSince *time.Time `json:"metSince,omitempty"`
	// MinimumReclaim is how far above Value a tripped threshold stays met.
	MinimumReclaim int64 `json:"minimumReclaim"`
	// ForecastSeconds is the time until it is met at the present trend, if it is coming nearer.
	ForecastSeconds *float64 `json:"forecastSeconds"`
	// TripsAt is when a soft threshold that is met will have used up its grace.
	TripsAt *time.Time       `json:"tripsAt,omitempty"`
	Tripped bool             `json:"tripped"`
	Reason  *eviction.Reason `json:"reason,omitempty"`
}

// Pod is a live pod, with what it uses.
type Pod struct {
	pod.Pod
	Started time.Time `json:"started"`
	// PausedSince is set while the pod waits for others to make room.
	PausedSince time.Time `json:"pausedSince,omitzero"`
	// Evicting means that the pod's eviction has begun.
	Evicting bool   `json:"evicting"`
	Memory   *int64 `json:"memory"`
	Storage  *int64 `json:"ephemeralStorage"`
	Inodes   *int64 `json:"inodes"`
	Tasks    *int64 `json:"tasks"`
	// StorageError says why Storage is unknown, if a measurement failed.
	StorageError string `json:"storageError,omitempty"`
}

// Health is what /healthz and /readyz go by.
type Health struct {
	Turning bool
	Ready   bool
	// Misplaced says why the agent is not ready, if that is for a path that is not the kubelet's.
	Misplaced string
	Sources   []monitor.Source
}

// The values of a [StatusQuery].
const (
	DirectoriesIfMet  = "met"
	DirectoriesAlways = "all"
	NearestSignal     = "nearest"
)

// StatusQuery is the query of GET /v1/status, which asks for more than the usual.
type StatusQuery struct {
	// Directories says on which filesystems to look for what belongs to no pod.
	Directories string
	// Line is a signal to rank the pods for, or NearestSignal. It marks a caller that
	// keeps asking, for whom the disks are measured seldom.
	Line eviction.Signal
	// Trusted is set by the server, for a caller who may see the names of directories.
	Trusted bool
}

// Unowned is what is in use on one filesystem and belongs to no pod.
type Unowned struct {
	Mount    string            `json:"mount"`
	Resource eviction.Resource `json:"resource"`
	// Amount is null while a pod's usage is unknown.
	Amount      *int64         `json:"amount"`
	Directories []dirtree.Heap `json:"directories"`
	Measured    time.Time      `json:"measured,omitzero"`
	// Partial says why Directories may be missing some.
	Partial string `json:"partial,omitempty"`
	// Withheld means that the caller may not see the directories.
	Withheld bool `json:"withheld,omitempty"`
}

// Line is the order in which the pods would go for a signal.
type Line struct {
	Signal  eviction.Signal `json:"signal"`
	Ranking []eviction.Rank `json:"ranking"`
}

// Folded returns one signal for each stock. The first on a device has the thresholds of
// the others too.
func (s Status) Folded() (folded []Signal) {
	for _, signal := range s.Signals {
		i := slices.IndexFunc(folded, func(first Signal) bool {
			return first.Device != "" && first.Device == signal.Device && first.Signal.Resource() == signal.Signal.Resource()
		})
		if i < 0 {
			folded = append(folded, signal)
		} else {
			folded[i].Thresholds = slices.Concat(folded[i].Thresholds, signal.Thresholds)
		}
	}
	return folded
}

// Met reports whether any of the signal's thresholds is.
func (s Signal) Met() bool {
	return slices.ContainsFunc(s.Thresholds, func(t Threshold) bool { return t.Met })
}
