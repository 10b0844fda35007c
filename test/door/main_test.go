// Package door tests what an ordinary user can do to the real agent through its socket and its
// TCP listener.
package door

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/journal"
	"github.com/evictd/evictd/pod"
	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

const (
	user, otherUser = 1000, 1001
	tcpAddress      = "127.0.0.1:10290"
	// secret is in the log tail of every record of a full history.
	secret = "hunter2"
)

func TestMain(m *testing.M) { nodetest.Main(m, node.Agent) }

// startWithFullHistory starts an agent whose history has 1000 records of about 7 KiB.
func startWithFullHistory(t *testing.T, flags ...string) *agenttest.Agent {
	t.Helper()
	n := nodetest.New(t, node.Config{Memory: 1024 * node.MiB})
	var history strings.Builder
	for i := range journal.Capacity {
		record := journal.Record{
			Time: time.Unix(int64(i), 0).UTC(), Action: journal.Evict, Ref: pod.Ref{Name: "past", Namespace: "default", UID: fmt.Sprint("past-", i)},
			Signal: eviction.MemoryAvailable, Message: strings.Repeat("m", 3000), LogTail: strings.Repeat(secret+" ", 500),
		}
		nodetest.Check(t, json.NewEncoder(&history).Encode(struct {
			Version int `json:"version"`
			journal.Record
		}{1, record}))
	}
	n.WriteFile(agenttest.StateDir+"/history.jsonl", history.String())
	return agenttest.Start(t, n, flags...)
}
