package publisher_test

import (
	"testing"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/config"
	"github.com/evictd/evictd/internal/events"
	"github.com/evictd/evictd/internal/journal"
	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/test/fake"
)

func TestEventsOfADryRunSaySoAndCarryAShortRanking(t *testing.T) {
	n := fake.Start(t, fake.Options{Settings: func(s *config.Settings) { s.DryRun = true }})
	n.Publisher.Publish(events.Event{Type: events.Idle, Reason: &eviction.Reason{Ranking: make([]eviction.Rank, 1000)}})
	if all, _ := n.Publisher.Buffer.After(0); len(all) != 1 || !all[0].DryRun || all[0].Node != "node" || all[0].Reason.Omitted != 990 {
		t.Errorf("the events are %+v", all)
	}
}

func TestRuntimesHearOfAKilledProcess(t *testing.T) {
	var heard []runtime.NewsKind
	n, listener := fake.Start(t, fake.Options{}), &runtime.Instance{}
	listener.Hear = func(news runtime.News) { heard = append(heard, news.Kind) }
	n.Publisher.Runtimes = &runtime.Set{All: []*runtime.Instance{listener}}
	if n.Publisher.Publish(events.Event{Type: journal.KillProcess, UID: "web"}); len(heard) != 1 || heard[0] != runtime.ProcessKilled {
		t.Errorf("the runtime has heard %v", heard)
	}
}
