// Package events numbers the agent's decisions and keeps the latest for whoever follows them.
package events

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/fields"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/journal"
	"github.com/evictd/evictd/internal/sys/document"
	"github.com/evictd/evictd/pod"
)

// The types of event. A removal has the action of its record as its type.
const (
	Threshold = "threshold"
	Condition = "condition"
	// Idle is a choice to evict nobody under pressure.
	Idle    = "idle"
	Reclaim = "reclaim"
	Freeze  = "freeze"
	Thaw    = "thaw"
	// Pause holds a pod until others have made room, and Resume ends that.
	Pause  = "pause"
	Resume = "resume"
	// BeforeEviction is given to the hook that an eviction waits for.
	BeforeEviction = "before-eviction"
	// Evicting begins an eviction and Evicted ends it. Declined is one that a budget did not allow.
	Evicting = "evicting"
	Evicted  = "evicted"
	Declined = "declined"
	// Refused is a pod that was not admitted.
	Refused   = "refused"
	OverLimit = "over-limit"
	OOMKill   = "oom-kill"
	// Gap stands for events that a reader has missed, and passes every filter.
	Gap = "gap"
)

var types = []string{
	Threshold, Condition, Idle, Reclaim, Freeze, Thaw, Pause, Resume, BeforeEviction, Evicting, Evicted, Declined, Refused, OverLimit, OOMKill, Gap,
	journal.KillProcess, journal.RemoveContainer, journal.RemoveImage, journal.TrimLog, journal.Restart,
}

// Event is one decision. It has only the fields that its type bears on.
type Event struct {
	Seq  uint64    `json:"seq"`
	Time time.Time `json:"time"`
	Type string    `json:"type"`
	Node string    `json:"node"`

	Name      string `json:"name,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	UID       string `json:"uid,omitempty"`

	Signal    eviction.Signal        `json:"signal,omitempty"`
	Condition eviction.ConditionType `json:"condition,omitempty"`
	// Status is that of the condition, or whether the threshold is met.
	Status  eviction.Status `json:"status,omitempty"`
	Message string          `json:"message,omitempty"`
	// Target is what a reclaim is to leave available.
	Target int64            `json:"target,omitempty"`
	Freed  *int64           `json:"freed,omitempty"`
	DryRun bool             `json:"dryRun"`
	Reason *eviction.Reason `json:"reason,omitempty"`
	// Victim is given to the before-eviction hook alone.
	Victim *Victim `json:"victim,omitempty"`
}

// Victim is what a hook needs to reach a pod.
type Victim struct {
	Runtime string `json:"runtime"`
	// ID is the runtime's own, such as that of a container or the name of a unit.
	ID string `json:"id,omitempty"`
	// Cgroups are paths within the hierarchy, and PIDs are as the agent sees them.
	Cgroups []string `json:"cgroups"`
	PIDs    []int    `json:"pids"`
	// Frozen means that the pod answers nothing.
	Frozen bool `json:"frozen"`
}

// About returns the event with a pod's identity.
func (e Event) About(ref pod.Ref) Event {
	e.Name, e.Namespace, e.UID = ref.Name, ref.Namespace, ref.UID
	return e
}

// Of returns the event for a record. The victim's log is left out, as anyone may read events.
func Of(eventType string, record journal.Record) Event {
	return Event{Type: eventType, Signal: record.Signal, Message: record.Message, Freed: record.Freed, DryRun: record.DryRun, Reason: record.Reason}.About(record.Ref)
}

// Cause says what brought the event about.
func (e Event) Cause() journal.Cause {
	if e.Type == Refused || e.Type == OOMKill {
		return journal.Cause(e.Type)
	}
	return journal.CauseOf(e.Signal)
}

func (e Event) fields() fields.Set {
	return fields.Set{
		"type": e.Type, "name": e.Name, "namespace": e.Namespace, "uid": e.UID, "signal": string(e.Signal),
		"condition": string(e.Condition), "status": string(e.Status), "dryRun": strconv.FormatBool(e.DryRun),
	}
}

var filterable = []string{"type", "name", "namespace", "uid", "signal", "condition", "status", "dryRun"}

// maxFilter is more than a selector needs to name every field.
const maxFilter = 1024

// Filter chooses events by their fields.
type Filter struct{ selector fields.Selector }

// ParseFilter reads a Kubernetes field selector, such as "type=evicted,namespace!=ci".
func ParseFilter(text string) (Filter, error) {
	if len(text) > maxFilter {
		return Filter{}, fmt.Errorf("it is over %d bytes", maxFilter)
	}
	selector, err := fields.ParseSelector(text)
	if err != nil {
		return Filter{}, fmt.Errorf("%.80q is not a list of FIELD=VALUE and FIELD!=VALUE", text)
	}
	for _, wanted := range selector.Requirements() {
		switch {
		case !slices.Contains(filterable, wanted.Field):
			return Filter{}, fmt.Errorf("unknown field %.80q; %s", wanted.Field, document.Suggest(wanted.Field, filterable))
		case wanted.Field == "type" && !slices.Contains(types, wanted.Value):
			return Filter{}, fmt.Errorf("unknown type %.80q; %s", wanted.Value, document.Suggest(wanted.Value, types))
		}
	}
	return Filter{selector}, nil
}

// Passes reports whether the filter chooses the event.
func (f Filter) Passes(event Event) bool {
	return event.Type == Gap || f.selector.Matches(event.fields())
}
