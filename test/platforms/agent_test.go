//go:build daemons

package platforms

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/test/node/nodetest"
)

// status has what these tests read of the agent's.
type status struct {
	Signals []struct {
		Signal, Device string
		Available      int64
		Thresholds     []struct {
			Value int64
			Met   bool
		}
	}
	Pods     []struct{ Name string }
	Sources  []struct{ Name, Error string }
	Warnings []string
}

// record is an entry of the agent's history.
type record struct {
	Action, Name, Signal, Message string
	Freed                         *int64
	Reason                        eviction.Reason
}

const installPackage = "dpkg --install /share/evictd_1.0.0_amd64.deb"

// adoptProposal gives the agent the settings that init proposes with these flags, and returns init's remarks.
func (g guest) adoptProposal(flags string) string {
	g.Helper()
	remarks := g.run("evictd init " + flags + " 2>&1 >/root/evictd.yaml")
	g.run("cp /root/evictd.yaml /etc/evictd/config.yaml; systemctl restart evictd")
	return remarks
}

func (g guest) get(path string, into any) error {
	body, err := bodyOf(g.client().Get("http://guest" + path))
	if err != nil {
		return err
	}
	return json.Unmarshal([]byte(body), into)
}

func (g guest) status() (s status) {
	g.Helper()
	nodetest.Check(g, g.get("/v1/status", &s))
	return s
}

// threshold returns the highest on a signal, or on the bytes of a device.
func (s status) threshold(signalOrDevice string) (highest int64) {
	for _, signal := range s.Signals {
		if signal.Signal == signalOrDevice || signal.Device == signalOrDevice && strings.HasSuffix(signal.Signal, ".available") {
			for _, threshold := range signal.Thresholds {
				highest = max(highest, threshold.Value)
			}
		}
	}
	return highest
}

// awaitCalm waits until the agent has heard from every source, and no threshold is met.
func (g guest) awaitCalm() {
	g.Helper()
	g.await(func() error {
		var s status
		if err := g.get("/v1/status", &s); err != nil {
			return err
		}
		for _, source := range s.Sources {
			if source.Error != "" {
				return fmt.Errorf("%s: %s", source.Name, source.Error)
			}
		}
		for _, signal := range s.Signals {
			for _, threshold := range signal.Thresholds {
				if threshold.Met {
					return fmt.Errorf("%s is %d, below %d", signal.Signal, signal.Available, threshold.Value)
				}
			}
		}
		return nil
	})
}

func (g guest) awaitPod(name string) {
	g.Helper()
	g.await(func() error {
		var s status
		if err := g.get("/v1/status", &s); err != nil {
			return err
		}
		if !slices.Contains(s.Pods, struct{ Name string }{name}) {
			return fmt.Errorf("the agent's pods are %v, without %s", s.Pods, name)
		}
		return nil
	})
}

// history returns the records of one action.
func (g guest) history(action string) (records []record) {
	g.Helper()
	nodetest.Check(g, g.get("/v1/history", &records))
	return slices.DeleteFunc(records, func(r record) bool { return r.Action != action })
}

func (g guest) awaitRecord(action, name string) (found record) {
	g.Helper()
	g.await(func() error {
		records := g.history(action)
		i := slices.IndexFunc(records, func(r record) bool { return r.Name == name })
		if i < 0 {
			return fmt.Errorf("the history has no %s of %s, but %+v", action, name, records)
		}
		found = records[i]
		return nil
	})
	g.Logf("%s %s: %s%s", action, name, found.Message, found.Reason.Verdict)
	return found
}
