package agent

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/evictd/evictd/internal/sys/apierror"
	"github.com/evictd/evictd/pod"
)

func TestFindPodNeverGuesses(t *testing.T) {
	pods := []pod.Ref{
		{Namespace: "a", Name: "web", UID: "beef01-1"}, {Namespace: "b", Name: "web", UID: "beef02-1"},
		{Namespace: "a", Name: "cafe", UID: "d00d"}, {Namespace: "a", Name: "db", UID: "cafe03-1"}, {Namespace: "a", Name: "d00d", UID: "d00d-2"},
	}
	for query, uid := range map[string]string{"db": "cafe03-1", "b/web": "beef02-1", "beef01": "beef01-1", "a/cafe": "d00d", "d00d": "d00d"} {
		if found, err := findPod(query, pods); err != nil || found.UID != uid {
			t.Errorf("%q: found %+v, %v; want %s", query, found, err, uid)
		}
	}
	for query, code := range map[string]int{"web": 409, "beef": 409, "cafe": 409, "caf": 404, "": 404, "c/web": 404} {
		_, err := findPod(query, pods)
		if refusal, ok := errors.AsType[*apierror.Error](err); !ok || refusal.Code != code || !strings.Contains(refusal.Message, ", UID ") {
			t.Errorf("%q: %v; want %d and the candidates", query, err, code)
		}
	}
}

func TestAnyDrainFileKeepsTheNodeClosed(t *testing.T) {
	fixture, err := os.ReadFile("testdata/drain-v1.json")
	if err != nil {
		t.Fatal(err)
	}
	for text, by := range map[string]string{string(fixture): "root (logged in as ada)", "": "an unknown user", `{"version":2}`: "an unknown user"} {
		state := t.TempDir()
		if err := os.WriteFile(filepath.Join(state, drainFile), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		d := openDrain(state, t.TempDir())
		if order := d.order.Load(); order == nil || order.By != by {
			t.Errorf("%q was read as %+v", text, order)
		}
		if d.admit(pod.Pod{Protected: true}).Admit || !d.admit(pod.Pod{Static: true}).Admit || !d.admit(pod.Pod{Owner: "DaemonSet/a/b"}).Admit {
			t.Error("just critical and DaemonSet pods should be admitted")
		}
	}
}
