package cli

import (
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/admit/queue"
	"github.com/evictd/evictd/internal/sys/draw"
)

const waitingShown = 20

func drawQueue(page *draw.Page, waiting []queue.Waiting, now time.Time) {
	if len(waiting) == 0 {
		return
	}
	t := draw.Table{Headings: []string{"WAITING", "PRIORITY", "MEMORY", "FOR", "WHY"}}
	for _, job := range waiting[:min(len(waiting), waitingShown)] {
		t.Add(job.Namespace+"/"+job.Name, job.Priority, figure(eviction.Memory, &job.Memory), lapse(now.Sub(job.Arrived)), job.Why)
	}
	page.Gap()
	page.Table(0, t)
	if more := len(waiting) - waitingShown; more > 0 {
		page.Sayf(0, "%d more are waiting.", more)
	}
}
