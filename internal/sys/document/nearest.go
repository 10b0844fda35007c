package document

import (
	"fmt"
	"math"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Longer words are nobody's misspelling, and would be slow to compare.
const maxWord = 100

// Nearest returns the known name that is fewest edits from word, case aside.
func Nearest(word string, known []string) (name string, edits int) {
	edits = math.MaxInt
	if len(word) > maxWord {
		return "", edits
	}
	for _, candidate := range known {
		if d := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(candidate)); d < edits {
			name, edits = candidate, d
		}
	}
	return name, edits
}

// Suggest tells someone who wrote an unknown word what to write instead.
func Suggest(word string, known []string) string {
	if name, edits := Nearest(word, known); edits <= max(2, len(name)*2/5) {
		return fmt.Sprintf("did you mean %q?", name)
	}
	return "expected one of " + strings.Join(known, ", ")
}
