package api

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/evictd/evictd/internal/admit"
	"github.com/evictd/evictd/internal/events"
	"github.com/evictd/evictd/internal/evictor"
	"github.com/evictd/evictd/internal/sys/apierror"
	"github.com/evictd/evictd/internal/sys/peer"
)

// backend fails the test if the door lets through what it should not.
type backend struct {
	Gate
	Evictor
	t     *testing.T
	admin bool
}

func (b backend) Apply(_ context.Context, a admit.Application) (admit.Admission, error) {
	excessive := a.Critical() || a.Reserve || len(a.Containers)+len(a.HostPorts)+len(a.PartLimits) > maxValues
	if excessive && !b.admin || a.Requests.Memory < 0 || a.Limits.Memory < 0 || len(a.Name) > maxName {
		b.t.Errorf("got through: %.500v", a)
	}
	return admit.Admission{}, nil
}

func (b backend) Start(_ context.Context, spec admit.StartRequest, _ peer.Caller) (admit.Started, error) {
	if spec.Pod().Critical() || strings.ContainsAny(spec.Name+spec.Namespace, "/\n") || len(strings.Join(spec.Charge, "")) > maxCharge {
		b.t.Errorf("got through: %+v", spec)
	}
	return admit.Started{}, nil
}

func (b backend) Evict(_ context.Context, order evictor.Order, _ peer.Caller) (evictor.Receipt, error) {
	if len(order.Pod) > maxPodQuery || order.Grace != nil && (*order.Grace < 0 || *order.Grace > maxGrace) {
		b.t.Errorf("got through: %+v", order)
	}
	return evictor.Receipt{}, nil
}

func FuzzRequestBody(f *testing.F) {
	f.Add(`{"name":"a","priority":1999999999,"reserve":true,"containers":[{"requests":{"memory":1}}],"resize":{"limit":1}}`)
	f.Add(`{"name":"a","namespace":"b","charge":["/a"],"limits":{"memory":4194304}}`)
	f.Add(`{"name":"a","namespace":"b","charge":["/` + strings.Repeat("a", maxCharge) + `"]}`)
	f.Add(`{"pod":"a","gracePeriodNanoseconds":1,"force":false}`)
	f.Fuzz(func(t *testing.T, body string) {
		routes := Routes{Gate: backend{t: t}, Evictor: backend{t: t}}
		for _, line := range []string{"POST /v1/admit", "POST /v1/pods", "POST /v1/evictions"} {
			answer := ask(t.Context(), routes, stranger, line, body)
			if answer.Code >= 500 || !json.Valid(answer.Body.Bytes()) || answer.Code == http.StatusOK && !json.Valid([]byte(body)) {
				t.Errorf("%s: %d %s", line, answer.Code, answer.Body)
			}
		}
	})
}

// A header that counts as complete is all that the server reads before it calls the handler.
func FuzzClassify(f *testing.F) {
	f.Add([]byte("GET /v1/events?follow HTTP/1.1\r\nHost: a\r\n\r\n"))
	f.Add([]byte("POST /v1/admit HTTP/1.1\nTransfer-Encoding: chunked\n a\n\n1\r\n{\r\n"))
	f.Add([]byte("CONNECT a:1 HTTP/1.1\r\nContent-Length: 9999\r\n\r\n"))
	mux := Routes{}.Control()
	f.Fuzz(func(t *testing.T, head []byte) {
		q, complete, err := classify(mux, head)
		if err != nil {
			return
		}
		r, err := http.ReadRequest(bufio.NewReader(bytes.NewReader(append(head[:len(head):len(head)], "\nLate: 1\n\n"...))))
		if err != nil || !complete {
			return
		}
		late := r.Header.Get("Late") != "" && !bytes.Contains(bytes.ToLower(head), []byte("late"))
		large := r.ContentLength < 0 || r.ContentLength > smallBody
		if late || len(r.Header) > maxHeaderLines || large && q != uploadQueue {
			t.Errorf("queue %d for %+v", q, r)
		}
	})
}

func FuzzEventQuery(f *testing.F) {
	f.Add("follow&since=7&fieldSelector=type%3Devicted,name!%3Da\\,b")
	f.Add("since=18446744073709551615&follow=0")
	f.Fuzz(func(t *testing.T, text string) {
		values, _ := url.ParseQuery(text)
		_, filter, err := parseEventQuery(values)
		if err != nil {
			if apierror.Code(err) != http.StatusBadRequest || len(err.Error()) > 2048 {
				t.Errorf("status %d: %v", apierror.Code(err), err)
			}
		} else if !filter.Passes(events.Event{Type: events.Gap}) || values.Get("fieldSelector") == "" && !filter.Passes(events.Event{}) {
			t.Error("the filter holds back what it must pass")
		}
	})
}
