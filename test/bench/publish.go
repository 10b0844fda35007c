package main

import (
	"errors"
	"os"

	"github.com/evictd/evictd/test/contest"
)

const (
	manualPath = "docs/performance.md"
	queuePath  = "docs/queue.md"
	plotPath   = "docs/race.svg"
)

// publish rewrites the tables for which there are results and, if both its races have been run, the plot.
func (r *results) publish() (err error) {
	if ours, theirs := r.series(plottedAgent), r.series(plottedKubelet); len(ours) > 0 && len(theirs) > 0 {
		err = os.WriteFile(plotPath, []byte(plot(middle(ours), middle(theirs))), 0o644)
	}
	return errors.Join(err, rewriteTables(manualPath, r.tables()), rewriteTables(queuePath, r.queueTables()))
}

func rewriteTables(path, tables string) error { return contest.Publish(path, "make bench", tables) }
