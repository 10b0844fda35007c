// Package journal keeps what must outlast the agent: the history of evictions and
// removals, and the checkpoint from which a restart carries on.
package journal

import (
	"slices"
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/pod"
)

// The actions that a record can be of.
const (
	Evict           = "evict"
	KillProcess     = "kill-process"
	RemoveContainer = "remove-container"
	RemoveImage     = "remove-image"
	TrimLog         = "trim-log"
	Restart         = "restart"
)

// Actions lists them all.
var Actions = []string{Evict, KillProcess, RemoveContainer, RemoveImage, TrimLog, Restart}

// rankingKept is how many of the pods ranked are kept in a record, beside the victim.
const rankingKept = 10

// Record is one eviction, removal, trimming or restart.
type Record struct {
	Time   time.Time `json:"time"`
	Action string    `json:"action"`
	pod.Ref
	Signal  eviction.Signal `json:"signal"`
	Message string          `json:"message"`
	// Freed is what came back, in the signal's unit, or nil if that is not known.
	Freed        *int64           `json:"freed"`
	DryRun       bool             `json:"dryRun"`
	GraceSeconds float64          `json:"graceSeconds"`
	Reason       *eviction.Reason `json:"reason,omitempty"`
	// PressureSince is when the condition arose that the eviction answers.
	PressureSince time.Time `json:"pressureSince,omitzero"`
	// Recording is the file that "evictd replay" takes, while it is kept.
	Recording string `json:"recording,omitempty"`
	// LogTail is the end of what an evicted container wrote.
	LogTail string `json:"logTail,omitempty"`
}

// Abridge returns a reason with only the head of its ranking, and the victim.
func Abridge(reason *eviction.Reason) *eviction.Reason {
	if reason == nil || len(reason.Ranking) <= rankingKept {
		return reason
	}
	short := *reason
	short.Ranking = slices.Clone(reason.Ranking[:rankingKept])
	for _, rank := range reason.Ranking[rankingKept:] {
		if rank.Fate == eviction.FateVictim {
			short.Ranking = append(short.Ranking, rank)
		}
	}
	short.Omitted += len(reason.Ranking) - len(short.Ranking)
	return &short
}

// Same reports whether two records are of one event.
func (r Record) Same(other Record) bool {
	return r.UID == other.UID && r.Action == other.Action && r.Time.Equal(other.Time)
}
