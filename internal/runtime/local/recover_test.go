package local

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/evictd/evictd/internal/sys/jsonfile"
	"github.com/evictd/evictd/pod"
)

const sampleUID = "0b9f6c1e-5d0a-4c57-9a43-2f1e8d7c6b5a"

// Pods outlive an upgrade, so a new agent must read what an old one wrote.
func TestRecordOfVersion1IsStillRead(t *testing.T) {
	got, err := jsonfile.Read[record]("testdata/record-v1.json", recordVersion)
	want := record{
		Pod: pod.Pod{
			Ref: pod.Ref{Name: "build", Namespace: "ci", UID: sampleUID}, Runtime: Name, Priority: 1000, QoS: pod.Burstable,
			Requests: pod.Resources{Memory: 1 << 30, EphemeralStorage: 2 << 30}, Limits: pod.Resources{Memory: 4 << 30}, GracePeriod: 30 * time.Second,
		},
		Owner: 1000, Charge: []string{"/srv/workspace"}, Started: time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC),
		Cgroup: "/evictd.slice/pod-" + sampleUID + ".scope", Scope: true,
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v\nwant %+v", got, err, want)
	}
}

func TestOnlyOurOwnFormOfUIDIsTakenForAPod(t *testing.T) {
	for text, want := range map[string]bool{
		sampleUID: true, strings.ToUpper(sampleUID): false, "{" + sampleUID + "}": false, sampleUID + ".bak": false, "..": false, "": false,
	} {
		if isUID(text) != want {
			t.Errorf("isUID(%q) is not %t", text, want)
		}
	}
}
