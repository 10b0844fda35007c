package explain

import (
	"net/http"
	"strings"
	"testing"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

func TestOnlyRootIsGivenAVictimsLogTail(t *testing.T) {
	const uid, secret = "5c0ffee5", "password=opensesame"
	n := nodetest.New(t, node.Config{})
	// Only containers have a log tail, and the history spares this test a daemon.
	n.WriteFile(agenttest.StateDir+"/history.jsonl", `{"version":1,"time":"2026-03-01T09:00:00Z","action":"evict",`+
		`"name":"web","namespace":"docker","uid":"`+uid+`","signal":"memory.available","logTail":"`+secret+`"}`+"\n")
	a := agenttest.Start(t, n)

	command := func(args ...string) func(int) string {
		return func(user int) string { return n.Run(node.Cmd(append([]string{"evictd"}, args...)...).As(user)) }
	}
	for way, ask := range map[string]func(user int) string{
		"history":          command("history", "-o", "json"),
		"explain":          command("explain", "-o", "json"),
		"explain of a pod": command("explain", "web", "-o", "json"),
		"the end of a pod": func(user int) string {
			code, answer := a.Post(user, "/v1/pods/"+uid+"/end", "")
			if code != http.StatusOK {
				t.Errorf("user %d is answered with %d: %s", user, code, answer)
			}
			return answer
		},
	} {
		if answer := ask(1000); !strings.Contains(answer, uid) || strings.Contains(answer, secret) {
			t.Errorf("%s must give a user the record without the log:\n%s", way, answer)
		}
		if answer := ask(0); !strings.Contains(answer, secret) {
			t.Errorf("%s keeps the log from root:\n%s", way, answer)
		}
	}
}
