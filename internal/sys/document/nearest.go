package document

import (
	"fmt"
	"math"
	"strings"

	"github.com/agnivade/levenshtein"
)

// A longer word is not a misspelt name, and would be slow to compare.
const maxWord = 100

// Nearest returns the known name that is fewest edits from word, case aside.
func Nearest[S ~string](word string, known []S) (name S, edits int) {
	edits = math.MaxInt
	if len(word) > maxWord {
		return "", edits
	}
	for _, candidate := range known {
		if d := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(string(candidate))); d < edits {
			name, edits = candidate, d
		}
	}
	return name, edits
}

// Suggest tells someone who wrote an unknown word what to write instead.
func Suggest[S ~string](word string, known []S) string {
	if name, edits := Nearest(word, known); edits <= max(2, len(name)*2/5) {
		return fmt.Sprintf("did you mean %q?", name)
	}
	return "expected one of " + Join(known, ", ")
}

// Join is strings.Join for any type of string.
func Join[S ~string](items []S, separator string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = string(item)
	}
	return strings.Join(texts, separator)
}
