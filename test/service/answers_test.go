//go:build guest

package service

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/node/nodetest"
)

func (installed) get(path string) (string, error) {
	client := http.Client{Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", agenttest.Socket)
		},
	}}
	response, err := client.Get("http://evictd" + path)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("GET %s: %s: %s", path, response.Status, body)
	}
	return string(body), err
}

func (s installed) decode(path string, into any) {
	s.Helper()
	body, err := s.get(path)
	nodetest.Check(s, err)
	nodetest.Check(s, json.Unmarshal([]byte(body), into))
}

func (s installed) status() (status agenttest.Status) {
	s.Helper()
	s.decode("/v1/status", &status)
	return status
}

func (s installed) statusText() string {
	s.Helper()
	var status json.RawMessage
	s.decode("/v1/status", &status)
	compact, err := json.Marshal(status)
	nodetest.Check(s, err)
	return string(compact)
}

func (s installed) history() (records []agenttest.Record) {
	s.Helper()
	s.decode("/v1/history", &records)
	return records[s.past:]
}

func (s installed) available(signal string) int64 {
	s.Helper()
	available := s.status().Signal(signal).Available
	if available == nil {
		s.Fatalf("%s is unknown", signal)
	}
	return *available
}

func (s installed) metrics() string {
	s.Helper()
	body, err := s.get("/metrics")
	nodetest.Check(s, err)
	return body
}

// awaitPods waits until just these pods, given in order, may be evicted.
func (s installed) awaitPods(names ...string) {
	s.Helper()
	nodetest.Eventually(s, func() error {
		if got := s.candidates(); !slices.Equal(got, names) {
			return fmt.Errorf("the candidates are %q, want %q", got, names)
		}
		return nil
	})
}

func (s installed) candidates() (names []string) {
	s.Helper()
	for _, p := range s.status().Pods {
		if !p.Protected {
			names = append(names, p.Name)
		}
	}
	return names
}

// awaitEvictions waits until the history is just these evictions, and returns the last.
func (s installed) awaitEvictions(names ...string) (last agenttest.Record) {
	s.Helper()
	nodetest.Eventually(s, func() error {
		var got []string
		for _, record := range s.history() {
			if record.Action == "evict" {
				got, last = append(got, record.Name), record
			}
		}
		if !slices.Equal(got, names) {
			return fmt.Errorf("evicted %q, want %q", got, names)
		}
		return nil
	})
	return last
}
