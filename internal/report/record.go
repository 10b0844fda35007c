// Package report has the formats in which an agent tells a cluster what it did and how it is:
// a record on an Event, and a status on its Node.
package report

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/evictd/evictd/eviction"
)

// The reasons of the Events that may carry a record. Only the first means that the agent stopped a pod.
const (
	ReasonEvicted       = "Evicted"
	ReasonProcessKilled = "ProcessKilled"
	ReasonWouldEvict    = "DryRunWouldEvict"
	ReasonSawEviction   = "DryRunSawKubeletEviction"
	ReasonSawOOMKill    = "DryRunSawOOMKill"
)

const (
	// RecordAnnotation holds the record.
	RecordAnnotation = "evictd/record"
	// RecordsRenewed is how many of its Events an agent keeps from expiring.
	RecordsRenewed = 50
	// Aftermath is how long after a dry run's choice the end of another pod on the node is put down to the same shortage.
	Aftermath = 15 * time.Minute

	version = 1
	// maxSize bounds an encoded record or status, and maxText each sentence in one.
	maxSize = 8 << 10
	maxText = 1000
)

// Record is what a pod's own namespace may know of its end. Whoever can read the namespace's Events
// reads it, so it has no text of a verdict, no other pod, no process, no path and no log.
type Record struct {
	Time time.Time `json:"time"`
	// Owner is the pod's controller, as KIND/NAME.
	Owner   string          `json:"owner,omitempty"`
	Signal  eviction.Signal `json:"signal,omitempty"`
	Message string          `json:"message,omitempty"`
	Freed   *int64          `json:"freed,omitempty"`
	Grounds *Grounds        `json:"grounds,omitempty"`
}

// Grounds are the figures behind a choice, as in [eviction.Reason] and the victim's [eviction.Rank].
type Grounds struct {
	Code      eviction.Code `json:"code"`
	Soft      bool          `json:"soft,omitempty"`
	Threshold int64         `json:"threshold"`
	Available int64         `json:"available"`

	Priority      int32            `json:"priority"`
	Request       int64            `json:"request"`
	Usage         *int64           `json:"usage"`
	UsageByKind   map[string]int64 `json:"usageByKind,omitempty"`
	Gained        int64            `json:"gained,omitempty"`
	GainedSeconds float64          `json:"gainedOverSeconds,omitempty"`
}

// GroundsOf returns nil for an eviction that has no figures, as one by hand.
func GroundsOf(reason *eviction.Reason, uid string) *Grounds {
	if reason == nil {
		return nil
	}
	for _, rank := range reason.Ranking {
		if rank.UID == uid {
			return &Grounds{
				Code: reason.Code, Soft: reason.Soft, Threshold: reason.Threshold, Available: reason.Available,
				Priority: rank.Priority, Request: rank.Request, Usage: rank.Usage, UsageByKind: rank.UsageByKind,
				Gained: rank.Gained, GainedSeconds: rank.GainedOver.Round(time.Millisecond).Seconds(),
			}
		}
	}
	return nil
}

type versioned struct {
	Version int `json:"version"`
}

// Encode returns the value of the annotation.
func (r Record) Encode() string {
	r.Message = Clip(r.Message)
	return encode(struct {
		versioned
		Record
	}{versioned{version}, r})
}

// ParseRecord takes text that anyone may have written.
func ParseRecord(text string) (Record, error) { return parse[Record](text) }

func encode(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // It holds only text, numbers and a time of ours.
	return strings.TrimSpace(text.String())
}

func parse[T any](text string) (value T, err error) {
	if len(text) > maxSize {
		return value, fmt.Errorf("it is over %d bytes", maxSize)
	}
	var header versioned
	if err := json.Unmarshal([]byte(text), &header); err != nil {
		return value, err
	}
	if header.Version != version {
		return value, fmt.Errorf("it has format version %d, and this evictd reads version %d", header.Version, version)
	}
	var whole T
	if err := json.Unmarshal([]byte(text), &whole); err != nil {
		return value, err
	}
	return whole, nil
}

// Clip bounds a sentence.
func Clip(text string) string {
	if len(text) <= maxText {
		return text
	}
	return strings.ToValidUTF8(text[:maxText-len("...")], "") + "..."
}
