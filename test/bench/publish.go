package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
)

const (
	manualPath = "docs/performance.md"
	plotPath   = "docs/race.svg"

	tablesBegin = "<!-- make bench: begin -->\n"
	tablesEnd   = "<!-- make bench: end -->\n"
)

// publish rewrites the manual's tables and, if both its races have been run, the plot.
func (r *results) publish() error {
	manual, err := os.ReadFile(manualPath)
	if err != nil {
		return err
	}
	before, rest, _ := strings.Cut(string(manual), tablesBegin)
	_, after, found := strings.Cut(rest, tablesEnd)
	if !found {
		return fmt.Errorf("%s lacks %q or %q", manualPath, tablesBegin, tablesEnd)
	}
	if ours, theirs := r.series(plottedAgent), r.series(plottedKubelet); len(ours) > 0 && len(theirs) > 0 {
		err = os.WriteFile(plotPath, []byte(plot(middle(ours), middle(theirs))), 0o644)
	}
	return errors.Join(err, os.WriteFile(manualPath, []byte(before+tablesBegin+"\n"+r.tables()+"\n"+tablesEnd+after), 0o644))
}
