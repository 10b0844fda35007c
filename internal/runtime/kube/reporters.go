package kube

import (
	"time"

	"github.com/evictd/evictd/internal/sys/wait"
)

// reporters tell the cluster what "evictd cluster" reads.
type reporters struct {
	status  *statusReporter
	renewer *renewer
	witness *witness
}

func (r *Runtime) openReporters() {
	silent := func() bool { return r.env.DryRun() && !r.env.Settings().ReportDryRun }
	retention := func() time.Duration {
		if silent() {
			return 0
		}
		return r.env.Settings().EventRetention
	}
	r.status = &statusReporter{client: r.client, log: r.env.Log, due: wait.NewSignal(), status: r.standing, silent: silent}
	r.renewer = openRenewer(r.client, r.env.StateDir, retention, r.env.Log)
	r.witness = newWitness(r.env, r.events, r.renewer.kept())
	r.events.taken, r.node.saw = r.renewer.keep, r.status.saw
}
