package publisher

import (
	"time"

	"github.com/evictd/evictd/internal/events"
	"github.com/evictd/evictd/internal/journal"
	"github.com/evictd/evictd/internal/report"
	"github.com/evictd/evictd/internal/runtime"
)

var newsKinds = map[string]runtime.NewsKind{
	events.Evicting: runtime.Evicting, events.Evicted: runtime.Evicted, events.OOMKill: runtime.OOMKilled, journal.KillProcess: runtime.ProcessKilled,
}

// tellRuntimes passes on as much of an event as the pod's own users may know.
func (p *Publisher) tellRuntimes(event events.Event) {
	kind, told := newsKinds[event.Type]
	if !told || event.UID == "" || p.Runtimes == nil {
		return
	}
	news := runtime.News{Kind: kind, DryRun: event.DryRun, Record: report.Record{Time: time.Now().UTC().Truncate(time.Millisecond)}}
	news.Pod.Namespace, news.Pod.Name, news.Pod.UID = event.Namespace, event.Name, event.UID
	if kind != runtime.OOMKilled {
		news.Record.Signal, news.Record.Message = event.Signal, event.Message
		news.Record.Freed, news.Record.Grounds = event.Freed, report.GroundsOf(event.Reason, event.UID)
	}
	for _, instance := range p.Runtimes.All {
		if instance.Hear != nil {
			instance.Hear(news)
		}
	}
}
