package admit

import (
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/evictd/evictd/pod"
)

func TestAnyDrainFileKeepsTheNodeCordoned(t *testing.T) {
	fixture, err := os.ReadFile("testdata/drain-v1.json")
	if err != nil {
		t.Fatal(err)
	}
	for text, by := range map[string]string{string(fixture): "root (logged in as ada)", "": "an unknown user", `{"version":2}`: "an unknown user"} {
		state := t.TempDir()
		if err := os.WriteFile(filepath.Join(state, drainFile), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		d := OpenCordon(state, t.TempDir(), slog.New(slog.DiscardHandler))
		if order := d.order.Load(); order == nil || order.By != by {
			t.Errorf("%q was read as %+v", text, order)
		}
		if d.admit(pod.Pod{Protected: true}).Admit || !d.admit(pod.Pod{Static: true}).Admit || !d.admit(pod.Pod{Owner: "DaemonSet/a/b"}).Admit {
			t.Error("just critical and DaemonSet pods should be admitted")
		}
	}
}
