package api

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/evictd/evictd/internal/admit"
	"github.com/evictd/evictd/internal/inspect"
	"github.com/evictd/evictd/internal/journal"
	"github.com/evictd/evictd/internal/sys/dirtree"
	"github.com/evictd/evictd/internal/sys/peer"
	"github.com/evictd/evictd/pod"
)

var root, stranger = peer.Caller{}, peer.Caller{UID: 54321}

type reporter struct {
	Reporter
	records []journal.Record
}

func (r reporter) History() []journal.Record { return r.records }

func (reporter) Status(context.Context, inspect.StatusQuery) inspect.Status {
	return inspect.Status{Node: "n"}
}

func ask(ctx context.Context, routes Routes, caller peer.Caller, line, body string) *httptest.ResponseRecorder {
	method, path, _ := strings.Cut(line, " ")
	ctx = context.WithValue(ctx, connKey{}, &conn{caller: caller})
	answer := httptest.NewRecorder()
	routes.Control().ServeHTTP(answer, httptest.NewRequestWithContext(ctx, method, path, strings.NewReader(body)))
	return answer
}

// Nothing stands behind these routes, so a call that got through would panic.
func TestAdminRoutesAreDeniedAtTheDoor(t *testing.T) {
	for _, route := range table {
		if route.role == admin {
			if answer := ask(t.Context(), Routes{}, stranger, route.pattern, "{}"); answer.Code != http.StatusForbidden {
				t.Errorf("%s: %d %q", route.pattern, answer.Code, answer.Body)
			}
		}
	}
}

func TestRedactHidesSecretsAndLeavesTheOriginal(t *testing.T) {
	record := journal.Record{LogTail: "secret"}
	for _, answer := range []any{
		record, admit.Ended{Eviction: &record}, inspect.Explanation{Evictions: []inspect.PastEviction{{Record: record}}},
		inspect.Status{Unowned: []inspect.Unowned{{Directories: []dirtree.Heap{{Path: "/secret"}}, Partial: "open /secret: failed"}}},
	} {
		for _, caller := range []peer.Caller{stranger, peer.Unknown, root} {
			text, err := json.Marshal(redact(caller, answer))
			if err != nil || strings.Contains(string(text), "secret") != (caller == root) {
				t.Errorf("user %d gets %s, %v", caller.UID, text, err)
			}
		}
	}
}

func TestHistoryIsPaged(t *testing.T) {
	var records []journal.Record
	for i := range 3 {
		records = append(records, journal.Record{Ref: pod.Ref{Name: fmt.Sprint(i)}})
	}
	routes := Routes{Reporter: reporter{records: records}}
	for query, want := range map[string][]journal.Record{
		"": records, "limit=2": records[:2], "offset=1": records[1:], "offset=2&limit=9": records[2:], "offset=9": nil,
	} {
		var got []journal.Record
		answer := ask(t.Context(), routes, stranger, "GET /v1/history?"+query, "")
		if err := json.Unmarshal(answer.Body.Bytes(), &got); err != nil || got == nil || !slices.Equal(got, want) {
			t.Errorf("%q: got %s, %v", query, answer.Body, err)
		}
	}
	for _, query := range []string{"limit=0", "limit=", "limit=x", "offset=-1"} {
		if answer := ask(t.Context(), routes, stranger, "GET /v1/history?"+query, ""); answer.Code != http.StatusBadRequest {
			t.Errorf("%q: %d %s", query, answer.Code, answer.Body)
		}
	}
}

func TestBodiesThatDecodeIntoMuchAreForAdminsOnly(t *testing.T) {
	routes := Routes{Gate: backend{t: t}}
	body := `{"hostPorts":[` + strings.Repeat("{},", maxValues) + "{}]}"
	if answer := ask(t.Context(), routes, stranger, "POST /v1/admit", body); answer.Code != http.StatusRequestEntityTooLarge {
		t.Errorf("a user gets %d %s", answer.Code, answer.Body)
	}
	if answer := ask(t.Context(), Routes{Gate: backend{t: t, admin: true}}, root, "POST /v1/admit", body); answer.Code != http.StatusOK {
		t.Errorf("root gets %d %s", answer.Code, answer.Body)
	}
}

func TestRequestsAreQueuedByTheirHeaders(t *testing.T) {
	mux := Routes{}.Control()
	for head, want := range map[string]queue{
		"GET /healthz HTTP/1.1\r\n\r\n":                       quickQueue,
		"GET /healthz HTTP/1.1\r\nContent-Length: 1\r\n\r\n":  uploadQueue,
		"POST /healthz HTTP/1.1\r\nContent-Length: 1\r\n\r\n": uploadQueue,
		"nonsense\n\n":                                                  quickQueue,
		"HEAD /v1/%68istory HTTP/1.0\n\n":                               reportQueue,
		"GET /v1/events?follow=false HTTP/1.1\r\n\r\n":                  reportQueue,
		"GET /v1/events?follow HTTP/1.1\r\n\r\n":                        followQueue,
		"GET /v1/history?follow HTTP/1.1\r\n\r\n":                       reportQueue,
		"POST /v1/pods/a/end HTTP/1.1\r\n\r\n":                          endQueue,
		"POST /v1/admit HTTP/1.1\r\nContent-Length: 2049\r\n\r\n":       uploadQueue,
		"POST /v1/admit HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n": uploadQueue,
		"POST /v1/admit HTTP/1.1\r\n\r\n" + strings.Repeat(" \n", 1000): quickQueue,
	} {
		if got, complete, err := classify(mux, []byte(head)); got != want || !complete || err != nil {
			t.Errorf("%.80q: queue %d, %t, %v; want %d", head, got, complete, err, want)
		}
	}
	for body, want := range map[string]bool{"{": false, "{}": true} {
		if _, complete, _ := classify(mux, []byte("POST /v1/admit HTTP/1.1\r\nContent-Length: 2\r\n\r\n"+body)); complete != want {
			t.Errorf("with the body %q the request gets a slot: %t", body, complete)
		}
	}
	for _, head := range []string{strings.Repeat("a:\n", maxHeaderLines+1), strings.Repeat("a", maxHeaderBytes)} {
		if _, _, err := classify(mux, []byte(head)); err == nil {
			t.Errorf("%.80q is not too large", head)
		}
	}
}
