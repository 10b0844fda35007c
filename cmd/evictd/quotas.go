package main

import (
	"github.com/evictd/evictd/admission"
	"github.com/evictd/evictd/internal/quota"
)

// printQuotas is the part of "status" that shows what is used of what is allowed.
func printQuotas(t table, standings []quota.Standing) {
	if len(standings) == 0 {
		return
	}
	t.row()
	t.row("QUOTA", "PODS", "MEMORY", "STORAGE", "HOST PORTS", "YET TO START")
	for _, standing := range standings {
		cells := []any{standing.String()}
		for _, resource := range admission.Resources() {
			cell := resource.Format(standing.Used[resource])
			if allowed, bounded := standing.Allowed[resource]; bounded {
				cell += " of " + resource.Format(allowed)
			}
			cells = append(cells, cell)
		}
		t.row(append(cells, standing.Reserved)...)
	}
}
