package docker

import (
	"net/http"
	"strings"
	"testing"

	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/pod"
)

func TestLinesMoveOnlyUnderADaemonThatIsKnownToAllowIt(t *testing.T) {
	h := &host{root: "/data"}
	for version, fixed := range map[string]bool{"1.41": false, "1.42": true, "1.100": true, "": true} {
		if got := h.logsOf(strings.Repeat("a", 64), version)[0]; got.FixedOffsets != fixed {
			t.Errorf("with API %q the log is %+v", version, got)
		}
	}
}

func TestOddIDNamesNoLog(t *testing.T) {
	for _, id := range []string{"", "..", "../" + strings.Repeat("a", 61)} {
		if got := (&host{root: "/data"}).logsOf(id, "1.41"); got != nil {
			t.Errorf("%q gives %+v", id, got)
		}
	}
}

func TestLogsOfRunningContainersAreListedWhileTheDaemonFails(t *testing.T) {
	d := serveFaults(t, func(*http.Request) any { return nil })
	d.env = runtime.Env{Pods: runtime.NewStore(func() {}), Instance: &runtime.Instance{}}
	d.env.Put(runtime.Entry{Pod: pod.Pod{Ref: pod.Ref{Name: "web", UID: "run"}}, Handle: runtime.Handle{ID: strings.Repeat("a", 64)}})
	if logs, err := d.Logs(t.Context()); err == nil || len(logs) != 2 || logs[0].Pod.UID != "run" {
		t.Errorf("got %+v, %v", logs, err)
	}
}

func TestLogsOfAKubeletsContainersAreNotListed(t *testing.T) {
	d := serveFaults(t, func(*http.Request) any {
		return []listed{
			{ID: strings.Repeat("a", 64), Names: []string{"/ended"}},
			{ID: strings.Repeat("b", 64), Names: []string{"/k8s_web"}, Labels: map[string]string{"io.kubernetes.pod.uid": "1"}},
		}
	})
	d.env = runtime.Env{Pods: runtime.NewStore(func() {})}
	if logs, err := d.Logs(t.Context()); err != nil || len(logs) != 2 || logs[0].Pod.String() != "docker/ended" {
		t.Errorf("got %+v, %v", logs, err)
	}
}
