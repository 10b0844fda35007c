package compat

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

// outerKeys ties a route or command to its type, whose inner keys [Keys] lists. It takes the
// first JSON value of the output, or the first item of that.
func outerKeys(call, output string) (lines []string) {
	var value any
	_ = json.NewDecoder(strings.NewReader(output)).Decode(&value) // Text has no keys.
	if items, ok := value.([]any); ok && len(items) > 0 {
		value = items[0]
	}
	object, _ := value.(map[string]any)
	for key := range object {
		lines = append(lines, call+": ."+key)
	}
	return lines
}

// startWithPast starts an agent with a pod called living, and one in the history called past.
func startWithPast(t *testing.T, n *nodetest.Node) (a *agenttest.Agent, pastUID string) {
	t.Helper()
	a = agenttest.Start(t, n)
	a.Hold("living", "-- hog")
	past := a.Hold("past", "-- hog")
	pastUID = a.PodUID("past")
	n.Run(node.Cmd("evictd", "evict", "past"))
	past.Wait()
	a.AwaitSettled()
	return a, pastUID
}

func TestRoutesAreStillOffered(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	_, uid := startWithPast(t, n)
	var lines []string
	ask := func(where string, client *http.Client, calls ...string) {
		for _, call := range calls {
			words := append(strings.SplitN(strings.Replace(call, "UID", uid, 1), " ", 3), "")
			request, err := http.NewRequestWithContext(t.Context(), words[0], "http://evictd"+words[1], strings.NewReader(words[2]))
			check(t, err)
			response, err := client.Do(request)
			check(t, err)
			body, err := io.ReadAll(response.Body)
			check(t, err)
			check(t, response.Body.Close())
			kind, _, _ := strings.Cut(response.Header.Get("Content-Type"), ";")
			lines = append(lines, fmt.Sprintf("%s %s: %d %s", where, call, response.StatusCode, kind))
			lines = append(lines, outerKeys(where+" "+call, string(body))...)
		}
	}
	public := []string{"GET /healthz", "GET /healthz?verbose", "GET /readyz", "GET /metrics"}
	ask("listener", n.HTTPClient("tcp", "127.0.0.1:10290"), public...)
	// A parameter that is no longer read would be ignored, so each is also given a wrong value.
	ask("socket", n.HTTPClient("unix", agenttest.Socket), append(public,
		"GET /stats/summary",
		"GET /v1/status", "GET /v1/status?line=nearest", "GET /v1/status?directories=all", "GET /v1/status?directories=wrong",
		"GET /v1/history",
		"GET /v1/explain", "GET /v1/explain?pod=past", "GET /v1/explain?pod=unknown",
		"GET /v1/events?since=0&follow=false&fieldSelector=type=evicted",
		"GET /v1/events?since=wrong", "GET /v1/events?follow=wrong", "GET /v1/events?fieldSelector=wrong",
		`POST /v1/gc {"dryRun":true}`,
		`POST /v1/admit {"name":"new","namespace":"default"}`, `POST /v1/admit {"wrong":1}`,
		"POST /v1/pods/UID/end", "POST /v1/pods/UID/interrupt",
		`POST /v1/queue {"name":"new","namespace":"default","ticket":"t"}`, `POST /v1/queue {"name":"new","namespace":"default"}`,
		`POST /v1/evictions {"pod":"living"}`, `POST /v1/evictions {"pod":"unknown"}`, "GET /v1/evictions/UID",
		"GET /v1/drain", "POST /v1/drain",
		// While the node is closed, as the test's own process cannot become a pod.
		`POST /v1/pods {"name":"new","namespace":"default"}`,
		"POST /v1/undrain",
	)...)
	Offers(t, "routes", lines)
}

func TestExitStatusesAreStillOffered(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	var lines []string
	run := func(when string, user int, commands ...string) {
		for _, command := range commands {
			p := n.Start(node.Shell("exec evictd " + command).As(user))
			call := when + ", evictd " + command
			lines = append(lines, fmt.Sprintf("%s: %d", call, p.Wait()))
			lines = append(lines, outerKeys(call, p.Stdout())...)
		}
	}
	run("with no agent", 0,
		"version -o json", "completion bash", "check -o json", "thaw", "init --runtime local", "init /dev/null",
		"wrong", "--wrong", "--eviction-hard=wrong", "check --eviction-hard=wrong", "status -o wrong",
		"run -- true", "gate", "evict", "replay /dev/null", "admit -f /dev/null",
		"admit -o json", "admit --strict -o json", "run --name job -- true", "run --name job --strict -- true",
		"gate --runc true -- state", "gate --runc false -- state",
		"status", "history", "explain", "events", "gc", "evict job", "drain", "undrain",
		"cluster wrong", "cluster nodes", "cluster history", "cluster explain job", "cluster check",
	)

	a, _ := startWithPast(t, n)
	run("as a user", 1000, "status", "gc", "drain", "evict living", "run --name job --priority 2000000000 -- true")
	run("as root", 0,
		"status -o json", "history -o json", "explain -o json", "explain unknown", "events --field-selector type=evicted",
		"gc --dry-run -o json", "admit -o json",
		"run --name job -- sh -c 'exit 7'", "run --name job -- sh -c 'kill $$'", "run --name living -- true",
		"run --name job -- /dev/null", "run --name job -- /missing",
		"run --name job --limit ephemeral-storage=1Mi -- hog --disk 2Mi --disk-initial 2Mi",
		"run --name job --wait -- true", "run --name job --wait --request memory=1Pi -- true", "run --name job --cleanup -- true",
		"evict unknown", "evict living -o json",
	)
	a.AwaitPods()
	run("as root", 0, "drain -o json")
	run("when drained", 0, "admit -o json", "run --name job -- true", "undrain -o json")
	Offers(t, "exit-statuses", lines)
}
