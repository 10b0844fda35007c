package agent

import (
	"time"

	"github.com/evictd/evictd/internal/events"
	"github.com/evictd/evictd/internal/journal"
	"github.com/evictd/evictd/internal/publisher"
	"github.com/evictd/evictd/pod"
)

// restartRecorder puts a victim's restart in the history and among the events, which a runtime cannot reach.
func restartRecorder(history *journal.History, to *publisher.Publisher) func(pod.Ref, string) {
	return func(victim pod.Ref, message string) {
		record := journal.Record{Time: time.Now().UTC(), Action: journal.Restart, Ref: victim, Message: message}
		history.Add(record)
		to.Publish(events.Of(record.Action, record))
	}
}
