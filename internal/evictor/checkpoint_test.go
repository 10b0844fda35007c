package evictor_test

import (
	"bytes"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/journal"
	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/pod"
	"github.com/evictd/evictd/test/fake"
)

// plant returns a directory that has the text under the name.
func plant(t *testing.T, name string, text []byte) string {
	dir := t.TempDir()
	fake.Check(t, os.WriteFile(filepath.Join(dir, name), text, 0o600))
	return dir
}

func fixture(t *testing.T, name string) []byte {
	text, err := os.ReadFile(filepath.Join("testdata", name))
	fake.Check(t, err)
	return text
}

func uids(records []journal.Record) (all []string) {
	for _, record := range records {
		all = append(all, record.UID)
	}
	return all
}

func TestEvictionThatWasStoredWithNoPhaseIsTakenOver(t *testing.T) {
	r := start(t, fake.Options{Dir: plant(t, "checkpoint.json", fixture(t, "checkpoint-v1.json")), BootID: "first"})
	r.Runtime.SetStatus(runtime.Status{Err: errDown, Stale: true})
	r.act(eviction.Action{Kind: eviction.Stop, Pod: pod.Ref{UID: "uid-2"}})
	if got := uids(r.Evictor.Records()); !slices.Equal(got, []string{"uid-1", "uid-2"}) || len(r.Evictor.Leaving()) != 1 {
		t.Errorf("the history has %q", got)
	}
	r.Runtime.Add("uid-2")
	r.awaitKillAndEnd("uid-2")
	if r.awaitOutcome(eviction.Stopped); r.Events() != "" {
		t.Errorf("it is announced again: %q", r.Events())
	}
}

func TestStoredPhaseIsCarriedOnUnlessItIsHoursOld(t *testing.T) {
	stored := fixture(t, "checkpoint-v1-phases.json")
	r := start(t, fake.Options{Dir: plant(t, "checkpoint.json", stored)})
	r.act()
	r.awaitPhase("")

	recent := bytes.ReplaceAll(stored, []byte("2026-03-01T10:00:01Z"), []byte(time.Now().UTC().Format(time.RFC3339)))
	r = start(t, fake.Options{Dir: plant(t, "checkpoint.json", recent)})
	r.act()
	want := runtime.Handle{ID: "c0ffee", Started: time.Unix(1, 0).UTC(), Disposable: true, AutoRemove: true, Paths: []string{"/layer"}}
	if call := r.Runtime.Await("Stop"); !reflect.DeepEqual(call.Handle, want) || !call.Disrupted || call.NotBefore != 5 || !call.Acknowledged {
		t.Errorf("the stop is %+v", call)
	}
}

func TestCheckpointOfAnotherBootKeepsOnlyItsRecords(t *testing.T) {
	r := start(t, fake.Options{Dir: plant(t, "checkpoint.json", fixture(t, "checkpoint-v1.json")), BootID: "second"})
	if got := uids(r.Evictor.Records()); !slices.Equal(got, []string{"uid-1", "uid-2"}) || len(r.stored())+len(r.State.Evicting()) > 0 {
		t.Errorf("the history has %q, and %+v goes on", got, r.stored())
	}
}

func TestDamagedCheckpointIsSetAside(t *testing.T) {
	for _, text := range []string{"", `{"version":1,"data":{"boot":"first","state":[]}}`, `{"version":2,"data":{}}`} {
		r := start(t, fake.Options{Dir: plant(t, "checkpoint.json", []byte(text))})
		aside, _ := filepath.Glob(r.Dir + "/checkpoint.json.corrupt-*")
		if len(aside) != 1 || len(r.stored()) > 0 {
			t.Fatalf("%q is set aside as %q", text, aside)
		}
		if kept, _ := os.ReadFile(aside[0]); string(kept) != text {
			t.Errorf("%q is kept as %q", text, kept)
		}
	}
}
