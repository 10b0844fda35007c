package runtime

import (
	"github.com/evictd/evictd/internal/report"
	"github.com/evictd/evictd/pod"
)

// News is something that has befallen a pod of any runtime.
type News struct {
	Kind   NewsKind
	Pod    pod.Ref
	DryRun bool
	Record report.Record
}

// NewsKind says what.
type NewsKind int

// An eviction begins and ends. The kernel kills a process, or the agent does.
const (
	Evicting NewsKind = iota
	Evicted
	OOMKilled
	ProcessKilled
)
