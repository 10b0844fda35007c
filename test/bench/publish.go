package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
)

const (
	manualPath = "docs/performance.md"
	queuePath  = "docs/queue.md"
	plotPath   = "docs/race.svg"

	tablesBegin = "<!-- make bench: begin -->\n"
	tablesEnd   = "<!-- make bench: end -->\n"
)

// publish rewrites the tables for which there are results and, if both its races have been run, the plot.
func (r *results) publish() (err error) {
	if ours, theirs := r.series(plottedAgent), r.series(plottedKubelet); len(ours) > 0 && len(theirs) > 0 {
		err = os.WriteFile(plotPath, []byte(plot(middle(ours), middle(theirs))), 0o644)
	}
	return errors.Join(err, rewriteTables(manualPath, r.tables()), rewriteTables(queuePath, r.queueTables()))
}

func rewriteTables(path, tables string) error {
	page, err := os.ReadFile(path)
	if err != nil || tables == "" {
		return err
	}
	before, rest, _ := strings.Cut(string(page), tablesBegin)
	_, after, found := strings.Cut(rest, tablesEnd)
	if !found {
		return fmt.Errorf("%s lacks %q or %q", path, tablesBegin, tablesEnd)
	}
	return os.WriteFile(path, []byte(before+tablesBegin+"\n"+tables+"\n"+tablesEnd+after), 0o644)
}
