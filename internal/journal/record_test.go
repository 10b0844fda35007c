package journal

import (
	"encoding/json"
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

func TestAbridgeKeepsTheVictim(t *testing.T) {
	reason := &eviction.Reason{Ranking: make([]eviction.Rank, 100)}
	reason.Ranking[50] = eviction.Rank{Ref: pod.Ref{Name: "victim"}, Fate: eviction.FateVictim}
	short := Abridge(reason).Ranking
	if len(short) != rankingKept+1 || short[rankingKept].Name != "victim" || reason.Ranking[rankingKept].Name != "" {
		t.Errorf("kept %v", short)
	}
}
