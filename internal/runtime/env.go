package runtime

import (
	"context"
	"log/slog"
	"time"

	"github.com/evictd/evictd/admission"
	"github.com/evictd/evictd/cgroups"
	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/gc"
	"github.com/evictd/evictd/internal/report"
	"github.com/evictd/evictd/pod"
	"github.com/evictd/evictd/stats"
)

// Env is what an instance of a runtime works with.
type Env struct {
	// Settings returns those that are in effect.
	Settings  func() *Settings
	Hierarchy cgroups.Hierarchy
	Pods      *Store
	// StateDir has no link in its path. RunDir is this agent's own, and lasts as long as the boot.
	StateDir, RunDir string
	Images           *gc.Usage
	Monitor          Monitor
	Admitter         Admitter
	Evictor          Evictor
	// Restarted records that a victim has been started again.
	Restarted func(victim pod.Ref, message string)
	// DryRun reports whether that setting is in effect, and Standing how the agent is, unless it is starting.
	DryRun   func() bool
	Standing func() (report.Status, bool)
	Log      *slog.Logger

	// Instance and Orchestrated are set by [Set.Open]. The latter says whether any named runtime is.
	Instance     *Instance
	Orchestrated bool
}

// Monitor reads the node.
type Monitor interface {
	// Relayout is called when a daemon has first answered, and when its layout has changed.
	Relayout()
	Summary() stats.Summary
	// OOMKills is called before a cgroup, and the counter in it, is removed.
	OOMKills() int64
}

// Admitter judges new pods.
type Admitter interface {
	// Admit goes by the state of the node alone, as if the waived conditions did not hold.
	Admit(candidate pod.Pod, waived ...eviction.ConditionType) admission.Verdict
	// AdmitSandbox applies limits and quotas too. It is called for a sandbox, and again for each
	// container that joins it or changes.
	AdmitSandbox(ctx context.Context, id string, candidate admission.Candidate) admission.Verdict
	// DefaultMemoryLimit is that of a container of the pod, or zero.
	DefaultMemoryLimit(p pod.Pod) int64
	// Release gives back the quota of a container or sandbox that has ended.
	Release(id string)
}

// Evictor owns the pods that must go.
type Evictor interface {
	// Reject has a pod deleted that admission turned away.
	Reject(from *Instance, rejected pod.Pod, message string)
	// KeptDown reports whether the pod was killed or rejected, and so is not to be listed again.
	KeptDown(uid string) bool
	// Kill kills what has started again in such a pod.
	Kill(ctx context.Context, uid string, groups cgroups.Set) error
}

// Put adds or replaces a pod of the instance.
func (e Env) Put(entry Entry) {
	entry.Instance = e.Instance
	e.Pods.put(entry)
}

// ImageUsed notes that a container has just had the images, given by ID or name. It never blocks.
func (e Env) ImageUsed(images ...string) { e.Images.Used(time.Now(), images...) }

// KubeletGC returns the policy in effect for a kubelet's images.
func (e Env) KubeletGC() gc.Policy { return e.Settings().KubeletGC }
