package cli

import (
	"fmt"

	"github.com/evictd/evictd/admission"
	"github.com/evictd/evictd/internal/admit/quota"
	"github.com/evictd/evictd/internal/sys/draw"
)

// printQuotas is the part of "status" that shows what is used of what is allowed.
func printQuotas(page *draw.Page, standings []quota.Standing) {
	if len(standings) == 0 {
		return
	}
	t := draw.Table{Headings: []string{"QUOTA", "PODS", "MEMORY", "STORAGE", "HOST PORTS", "YET TO START"}}
	for _, standing := range standings {
		cells := []draw.Text{draw.Plain.Of(standing.String())}
		for _, resource := range admission.Resources() {
			cell := resource.Format(standing.Used[resource])
			if allowed, bounded := standing.Allowed[resource]; bounded {
				cell += " of " + resource.Format(allowed)
			}
			cells = append(cells, draw.Plain.Of(cell))
		}
		t.Add(append(cells, draw.Plain.Of(fmt.Sprint(standing.Reserved)))...)
	}
	page.Gap()
	page.Table(0, t)
}
