package journal

import (
	"encoding/json"
	"reflect"
	"slices"
	"testing"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/pod"
)

// holds reports whether got has every key and value of want. A format may gain keys.
func holds(got, want any) bool {
	switch want := want.(type) {
	case map[string]any:
		object, _ := got.(map[string]any)
		for key, value := range want {
			if !holds(object[key], value) {
				return false
			}
		}
		return true
	case []any:
		array, _ := got.([]any)
		return slices.EqualFunc(array, want, holds)
	default:
		return got == want
	}
}

func wantHeld(t *testing.T, got, want string) {
	t.Helper()
	var values [2]any
	check(t, json.Unmarshal([]byte(got), &values[0]))
	check(t, json.Unmarshal([]byte(want), &values[1]))
	if !holds(values[0], values[1]) {
		t.Errorf("wrote\n%s\nwhich lacks part of\n%s", got, want)
	}
}

func TestVersion1CheckpointLosesNothing(t *testing.T) {
	dir, fixture := t.TempDir(), read(t, "testdata/checkpoint-v1.json")
	write(t, checkpointPath(dir), fixture)
	checkpoint, err := LoadCheckpoint(dir, "first")
	check(t, err)
	if evicting := checkpoint.State.Evicting(); !slices.Equal(evicting, []string{"uid-2"}) {
		t.Errorf("evicting %q", evicting)
	}
	check(t, checkpoint.Save(dir))
	wantHeld(t, read(t, checkpointPath(dir)), fixture)
}

func TestCheckpointOfAnotherBootKeepsOnlyItsRecords(t *testing.T) {
	dir := t.TempDir()
	write(t, checkpointPath(dir), read(t, "testdata/checkpoint-v1.json"))
	checkpoint, err := LoadCheckpoint(dir, "second")
	check(t, err)
	wantUIDs(t, checkpoint.Unsaved, "uid-1", "uid-2")
	if checkpoint.Unsaved = nil; !reflect.DeepEqual(checkpoint, Checkpoint{}) {
		t.Errorf("kept %+v", checkpoint)
	}
}

func TestDamagedCheckpointIsSetAside(t *testing.T) {
	for _, text := range []string{"", `{"version":1,"data":{"boot":"first","state":[]}}`, `{"version":2,"data":{}}`} {
		dir := t.TempDir()
		write(t, checkpointPath(dir), text)
		if checkpoint, err := LoadCheckpoint(dir, "first"); err == nil || !reflect.DeepEqual(checkpoint, Checkpoint{}) {
			t.Errorf("%q gives %+v, %v; want a fresh start and an error", text, checkpoint, err)
		}
		wantAside(t, checkpointPath(dir), text)
		_, err := LoadCheckpoint(dir, "first")
		check(t, err)
	}
}

func TestAbridgeKeepsTheVictim(t *testing.T) {
	reason := &eviction.Reason{Ranking: make([]eviction.Rank, 100)}
	reason.Ranking[50] = eviction.Rank{Ref: pod.Ref{Name: "victim"}, Fate: eviction.FateVictim}
	short := Abridge(reason).Ranking
	if len(short) != rankingKept+1 || short[rankingKept].Name != "victim" || reason.Ranking[rankingKept].Name != "" {
		t.Errorf("kept %v", short)
	}
}
