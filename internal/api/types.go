// Package api is the agent's HTTP: the routes, their JSON, and a client for them.
package api

import (
	"time"

	"github.com/evictd/evictd/admission"
	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/journal"
	"github.com/evictd/evictd/internal/quota"
	"github.com/evictd/evictd/internal/runtime/local"
	"github.com/evictd/evictd/pod"
)

// Status is the answer of GET /v1/status. A figure that is unknown is null.
type Status struct {
	Node       string      `json:"node"`
	Version    string      `json:"version"`
	Cgroups    string      `json:"cgroups"`
	DryRun     bool        `json:"dryRun"`
	Conditions []Condition `json:"conditions"`
	Signals    []Signal    `json:"signals"`
	Pods       []Pod       `json:"pods"`
	Sources    []Source    `json:"sources"`
	// Quotas has each namespace and user that a quota bounds.
	Quotas []quota.Standing `json:"quotas"`
	// Drained is null unless a drain has closed the node to new pods.
	Drained *DrainOrder `json:"drained"`
	// OOMKills counts the kernel's OOM kills on the node since the agent started.
	OOMKills int64    `json:"oomKills"`
	Warnings []string `json:"warnings"`
	// Unowned and Line are as the [StatusQuery] asks.
	Unowned []Unowned `json:"unowned"`
	Line    *Line     `json:"line,omitempty"`
}

// Condition is one kind of pressure.
type Condition struct {
	Type   eviction.ConditionType `json:"type"`
	Status eviction.Status        `json:"status"`
	Since  time.Time              `json:"since"`
	// ClearsAt is the end of the transition period, if only that keeps the condition true.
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
	// Evicting means that the pod's eviction has begun.
	Evicting bool   `json:"evicting"`
	Memory   *int64 `json:"memory"`
	Storage  *int64 `json:"ephemeralStorage"`
	Inodes   *int64 `json:"inodes"`
	Tasks    *int64 `json:"tasks"`
	// StorageError says why Storage is unknown, if a measurement failed.
	StorageError string `json:"storageError,omitempty"`
}

// Source is the health of one thing that the agent depends on.
type Source struct {
	Name string `json:"name"`
	// Error is empty while it works.
	Error string `json:"error,omitempty"`
}

// Health is what /healthz and /readyz go by.
type Health struct {
	Turning bool
	Ready   bool
	Sources []Source
}

// Started is the answer of POST /v1/pods. Pod is set if the verdict admits.
type Started struct {
	Verdict admission.Verdict `json:"verdict"`
	Pod     *local.Joined     `json:"pod,omitempty"`
}

// Ended is the answer of POST /v1/pods/{uid}/end.
type Ended struct {
	// Eviction is null unless the pod was evicted.
	Eviction *journal.Record `json:"eviction"`
}

// Error is the body of any answer but 200.
type Error struct {
	Code    int    `json:"-"`
	Message string `json:"error"`
}

func (e *Error) Error() string { return e.Message }
