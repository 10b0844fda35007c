package inspect_test

import (
	"errors"
	"net/http"
	"testing"

	"github.com/evictd/evictd/internal/evictor"
	"github.com/evictd/evictd/internal/inspect"
	"github.com/evictd/evictd/internal/journal"
	"github.com/evictd/evictd/internal/sys/apierror"
	"github.com/evictd/evictd/internal/sys/peer"
	"github.com/evictd/evictd/test/fake"
)

func TestStatusAndExplainFollowAPodThroughItsEviction(t *testing.T) {
	n := fake.Start(t, fake.Options{}).Run()
	inspector := inspect.New(t.Context(), inspect.Config{
		NodeName: "node", Controller: n.Controller, Settings: n.Settings,
		SettingsWarnings: func() []string { return []string{"doubtful"} }, ReloadErr: func() error { return errors.New("bad file") },
	})
	n.Runtime.Add("web")
	if explanation, err := inspector.Explain(t.Context(), "web"); err != nil || explanation.Pod == nil || len(explanation.Evictions) > 0 {
		t.Errorf("a live pod is explained as %+v, %v", explanation, err)
	}
	_, err := n.Evictor.Evict(t.Context(), evictor.Order{Pod: "web", Force: true}, peer.Caller{})
	fake.Check(t, err)
	if status := inspector.Status(t.Context(), inspect.StatusQuery{}); len(status.Pods) != 1 || len(status.Warnings) != 2 || !inspector.Health().Turning {
		t.Errorf("the status is %+v", status)
	}
	n.Runtime.End("web")
	if explanation, err := inspector.Explain(t.Context(), "web"); err != nil || explanation.Pod != nil || len(explanation.Evictions) != 1 {
		t.Errorf("a victim is explained as %+v, %v", explanation, err)
	}
	if _, err := inspector.Explain(t.Context(), "stranger"); apierror.Code(err) != http.StatusNotFound {
		t.Errorf("an unknown pod gives %v", err)
	}
}

func TestExplainHasThePodsKilledProcessesEvenAfterItsEnd(t *testing.T) {
	n := fake.Start(t, fake.Options{}).Run()
	inspector := inspect.New(t.Context(), inspect.Config{
		NodeName: "node", Controller: n.Controller, Settings: n.Settings, SettingsWarnings: func() []string { return nil }, ReloadErr: func() error { return nil },
	})
	for _, name := range []string{"web", "other"} {
		n.Evictor.History.Add(journal.Record{Action: journal.KillProcess, Ref: n.Runtime.Add(name)})
	}
	n.Runtime.End("web")
	if explanation, err := inspector.Explain(t.Context(), "web"); err != nil || len(explanation.ProcessKills) != 1 || len(explanation.Evictions) > 0 {
		t.Errorf("got %+v, %v", explanation, err)
	}
}
