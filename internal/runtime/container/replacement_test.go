package container

import (
	"strconv"
	"testing"
	"time"

	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/pod"
)

func TestOnlyARecentRunThatWasNotEvictedIsReplaced(t *testing.T) {
	web, first, second := pod.Ref{Namespace: "podman", Name: "web"}, time.Unix(1, 0), time.Unix(2, 0)
	tracker := NewTracker(runtime.Env{}, nil)
	want := func(when string, plain, service bool) {
		t.Helper()
		if a, b := tracker.Replaces(web, false), tracker.Replaces(web, true); a != plain || b != service {
			t.Errorf("%s: a container replaces it: %t, and a service: %t", when, a, b)
		}
	}
	want("before any run", false, true)
	tracker.held["1"] = &heldPod{entry: runtime.Entry{Pod: pod.Pod{Ref: web}, Handle: runtime.Handle{Started: first}}}
	if want("while it is listed", true, true); tracker.Replaces(pod.Ref{Namespace: "docker", Name: "web"}, false) {
		t.Error("a container of another daemon replaces it")
	}
	tracker.noteEvicted(runtime.Victim{Pod: web, Handle: runtime.Handle{Started: first}})
	want("while it is evicted", false, false)
	clear(tracker.held)
	tracker.ended.note(web, first, false)
	want("after its eviction", false, false)

	tracker.ended.note(web, second, false)
	tracker.noteEvicted(runtime.Victim{Pod: web, Handle: runtime.Handle{Started: first}})
	want("after a later run", true, true)
	tracker.ended[web.String()] = endedRun{started: second, ended: time.Now().Add(-replaceWindow)}
	want("long after", false, true)

	for i := range maxEndedRuns {
		tracker.ended.note(pod.Ref{Name: strconv.Itoa(i)}, first, false)
	}
	if _, kept := tracker.ended[web.String()]; kept || len(tracker.ended) != maxEndedRuns {
		t.Errorf("%d names are remembered, and the oldest: %t", len(tracker.ended), kept)
	}
}
