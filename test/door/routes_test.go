package door

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/evictd/evictd/internal/api"
	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

func TestEveryRouteAsAnotherUser(t *testing.T) {
	a := startWithFullHistory(t)
	const directory = "private-project"
	a.Node.Run(node.Shell("mkdir " + agenttest.StateDir + "/../" + directory + "; head -c 32M /dev/zero >" + agenttest.StateDir + "/../" + directory + "/file"))
	theirs := a.Node.Start(agenttest.RunCommand("theirs", "-- hog --memory 1Mi").As(otherUser)).WaitOutput("holding")
	uid := a.PodUID("theirs")

	type call struct {
		path, body string
		code       int
		text       string
		// hidden is in root's answer, and must not be in the user's.
		hidden string
	}
	expected := map[string][]call{
		"GET /healthz":       {{"/healthz?verbose", "", 200, "ok", ""}},
		"GET /readyz":        {{"/readyz", "", 200, "ok", ""}},
		"GET /metrics":       {{"/metrics", "", 200, "evictd_pods 1", ""}},
		"GET /stats/summary": {{"/stats/summary", "", 200, "theirs", ""}},
		"GET /v1/status":     {{"/v1/status?directories=all", "", 200, `"withheld":true`, directory}},
		"GET /v1/explain":    {{"/v1/explain?pod=past", "", 200, `"logWithheld":true`, secret}, {"/v1/explain", "", 200, "past-999", secret}},
		"GET /v1/history":    {{"/v1/history", "", 200, "past-999", secret}, {"/v1/history?offset=7&limit=1", "", 200, `"past-7"`, secret}},
		"GET /v1/storage":    {{"/v1/storage", "", 200, `"watched":["`, uid}},
		"GET /v1/events":     {{"/v1/events", "", 200, "", ""}},
		"POST /v1/admit": {
			{"/v1/admit", `{"name":"a","reserve":true}`, 200, `"admit":true`, ""},
			{"/v1/admit", `{"name":"a","static":true}`, 403, "only root may claim", ""},
		},
		"POST /v1/pods": {{"/v1/pods", `{"name":"a","namespace":"b","priority":2000000000}`, 403, "only root may claim", ""}},
		"POST /v1/pods/{uid}/end": {
			{"/v1/pods/" + uid + "/end", "", 403, "not allowed", ""},
			{"/v1/pods/past-1/end", "", 200, `"past-1"`, secret},
		},
		"POST /v1/pods/{uid}/interrupt": {{"/v1/pods/" + uid + "/interrupt", "", 200, "{}", ""}},
		"POST /v1/queue": {
			{"/v1/queue", `{"name":"a","namespace":"b","ticket":"t","priority":2000000000}`, 403, "only root may claim", ""},
			{"/v1/queue", `{"name":"a","namespace":"b","ticket":"t","requests":{"memory":1000000000000000}}`, 200, "can never fit", ""},
		},
		"POST /v1/evictions":      {{"/v1/evictions", `{"pod":"theirs","force":true}`, 403, "not a local pod of yours", ""}},
		"GET /v1/evictions/{uid}": {{"/v1/evictions/" + uid, "", 200, `"gone":false`, ""}},
		"GET /v1/drain":           {{"/v1/drain", "", 200, `"drained":null`, ""}},
		"POST /v1/drain":          {{"/v1/drain", "", 403, "not allowed: only root may drain or undrain the node", ""}},
		"POST /v1/undrain":        {{"/v1/undrain", "", 403, "not allowed: only root may drain or undrain the node", ""}},
		"POST /v1/gc":             {{"/v1/gc", "{}", 403, "only root may collect garbage", ""}},
	}
	overTCP := []string{"GET /healthz", "GET /readyz", "GET /metrics"}

	if len(expected) != len(api.Patterns()) {
		t.Errorf("%d routes have an expectation, and the table has %q", len(expected), api.Patterns())
	}
	for _, pattern := range api.Patterns() {
		if len(expected[pattern]) == 0 {
			t.Errorf("%s has no expectation", pattern)
		}
		method, _, _ := strings.Cut(pattern, " ")
		for _, c := range expected[pattern] {
			if c.hidden != "" {
				if _, answer := a.Request(0, method, c.path, c.body); !strings.Contains(answer, c.hidden) {
					t.Errorf("%s: root does not see %q in %.2000s", c.path, c.hidden, answer)
				}
			}
			code, answer := a.Request(user, method, c.path, c.body)
			if code != c.code || !strings.Contains(answer, c.text) || strings.Contains(answer, secret) || strings.Contains(answer, directory) ||
				c.hidden != "" && strings.Contains(answer, c.hidden) {
				t.Errorf("%s %s: want %d with %q and no secret, got %d %.500s", method, c.path, c.code, c.text, code, answer)
			}

			request, err := http.NewRequestWithContext(t.Context(), method, "http://evictd"+c.path, strings.NewReader(c.body))
			nodetest.Check(t, err)
			response, err := a.Node.HTTPClient("tcp", tcpAddress).Do(request)
			nodetest.Check(t, err)
			nodetest.Check(t, response.Body.Close())
			want := http.StatusNotFound
			if slices.Contains(overTCP, pattern) {
				want = http.StatusOK
			}
			if response.StatusCode != want {
				t.Errorf("%s over TCP: %s, want %d", pattern, response.Status, want)
			}
		}
	}
	agenttest.WantUnharmed(t, theirs)
	a.Node.Run(node.Cmd("evictd", "admit", "--strict"))
}
