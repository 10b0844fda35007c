package compat

import (
	"slices"
	"strings"
	"testing"
)

// Offers fails the test unless the lines include those that each release gave for the list.
// During a capture it writes the list instead.
func Offers(t *testing.T, list string, lines []string) {
	t.Helper()
	name := "offered/" + list + ".txt"
	lines = slices.Compact(slices.Sorted(slices.Values(lines)))
	if keep(t, name, []byte(strings.Join(lines, "\n")+"\n")) {
		return
	}
	EachRelease(t, func(t *testing.T, release Release) {
		for line := range strings.SplitSeq(strings.TrimSpace(string(release.Read(name))), "\n") {
			// A key that could be left out may come to be always there.
			if !slices.Contains(lines, line) && !slices.Contains(lines, strings.TrimSuffix(line, optional)) {
				t.Errorf("no longer offered: %s", line)
			}
		}
	})
}
