package compat

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"testing"
)

// WantWhole fails the test unless the JSON of opened has every value of the stored JSON, in the
// same place. It may have more keys. Places such as ".state" can be excepted.
func WantWhole(t testing.TB, stored []byte, opened any, except ...string) {
	t.Helper()
	text, err := json.Marshal(opened)
	check(t, err)
	for _, loss := range losses("", parse(t, stored), parse(t, text), except) {
		t.Error(loss)
	}
}

func parse(t testing.TB, text []byte) (value any) {
	t.Helper()
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber() // Instants have more digits than a float.
	check(t, decoder.Decode(&value))
	return value
}

func losses(path string, stored, opened any, except []string) (found []string) {
	if slices.Contains(except, path) {
		return nil
	}
	switch stored := stored.(type) {
	case map[string]any:
		if opened, ok := opened.(map[string]any); ok {
			for _, key := range slices.Sorted(maps.Keys(stored)) {
				found = append(found, losses(path+"."+key, stored[key], opened[key], except)...)
			}
			return found
		}
	case []any:
		if opened, ok := opened.([]any); ok && len(opened) == len(stored) {
			for i := range stored {
				found = append(found, losses(path+"[]", stored[i], opened[i], except)...)
			}
			return found
		}
	default:
		if stored == opened {
			return nil
		}
	}
	return []string{fmt.Sprintf("%s was stored as %v, and opens as %v", path, stored, opened)}
}
