package monitor

import (
	"context"
	"slices"
	"strings"

	"github.com/evictd/evictd/cgroups"
	"github.com/evictd/evictd/internal/events"
	"github.com/evictd/evictd/internal/monitor/oom"
)

// OOMKills counts the kernel's OOM kills on the node since the start.
func (m *Monitor) OOMKills() int64 { return m.oom.Total() }

// ReportOOMKills names the kernel's victims until the context ends.
func (m *Monitor) ReportOOMKills(ctx context.Context, kills <-chan oom.Kill) {
	for {
		select {
		case <-ctx.Done():
			return
		case kill := <-kills:
			m.reportOOMKill(kill)
		}
	}
}

// reportOOMKill passes over a kill elsewhere on a machine of which the node is a part.
func (m *Monitor) reportOOMKill(kill oom.Kill) {
	m.oom.Total()
	ours := m.config.Node == nil || m.config.Node.HostRoot()
	attrs := []any{"process", kill.Process, "cgroup", kill.Cgroup}
	event := events.Event{Type: events.OOMKill, Message: "The kernel's OOM killer took " + kill.Process + "."}
	for _, entry := range append(m.config.Pods.List(), m.config.Pods.Departed()...) {
		if slices.ContainsFunc(entry.Target.Cgroups, func(g *cgroups.Group) bool { return strings.Contains(kill.Cgroup+"/", g.Path()+"/") }) {
			ours, attrs, event = true, append(attrs, "pod", entry.Pod.String()), event.About(entry.Pod.Ref)
			break
		}
	}
	if ours {
		m.config.Publish(event)
		m.config.Log.Error("the kernel's OOM killer took a process", attrs...)
	}
}
