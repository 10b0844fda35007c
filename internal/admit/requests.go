package admit

import (
	"time"

	"github.com/evictd/evictd/admission"
	"github.com/evictd/evictd/internal/journal"
	"github.com/evictd/evictd/internal/monitor"
	"github.com/evictd/evictd/internal/runtime/local"
	"github.com/evictd/evictd/pod"
)

// Application is the body of POST /v1/admit.
type Application struct {
	admission.Candidate
	// ID is the container's or the sandbox's. Without one, the pod goes by its name.
	ID string `json:"id,omitempty"`
	// Reserve keeps the pod's quota for it. It is ignored unless root or the agent's user asks.
	Reserve bool `json:"reserve,omitempty"`
	// Existing means that the pod is not new, so only the limits apply to it.
	Existing bool `json:"existing,omitempty"`
	// Resize, with an ID, stands for the whole candidate: the running pod with this change.
	Resize *Resize `json:"resize,omitempty"`
}

// Resize is a change to the memory of a pod of one container. Zero leaves a figure as it is.
type Resize struct {
	Request int64 `json:"request,omitempty"`
	Limit   int64 `json:"limit,omitempty"`
}

// Admission is the answer of POST /v1/admit. A refusal is an answer, and not an error.
type Admission struct {
	admission.Verdict
	Defaults []admission.Default `json:"defaults,omitempty"`
	// ReservedSeconds is how long the pod's quota is kept for it, if it is.
	ReservedSeconds int64 `json:"reservedSeconds,omitempty"`
}

// Started is the answer of POST /v1/pods. Pod is set if the verdict admits.
type Started struct {
	Verdict admission.Verdict `json:"verdict"`
	Pod     *local.Joined     `json:"pod,omitempty"`
}

// Ended is the answer of POST /v1/pods/{uid}/end.
type Ended struct {
	// Eviction is null unless the pod was evicted.
	Eviction *journal.Record `json:"eviction"`
}

// DrainOrder says who closed the node, and when.
type DrainOrder struct {
	By    string    `json:"by"`
	Since time.Time `json:"since"`
}

// Drain is the answer of GET /v1/drain, POST /v1/drain and POST /v1/undrain.
type Drain struct {
	// Drained is null while the node is open, which it stays in a dry run.
	Drained *DrainOrder `json:"drained"`
	DryRun  bool        `json:"dryRun"`
	// Unsaved says why a reboot would undo the last change, if it would.
	Unsaved string `json:"unsaved,omitempty"`
	// Pods have yet to go, and Left are not a drain's to evict.
	Pods []pod.Ref `json:"pods"`
	Left []PodNote `json:"left"`
	// Silent has the runtimes that do not answer, and so may have pods that are not listed.
	Silent []monitor.Source `json:"silent"`
}

// PodNote says why a pod is still on the node.
type PodNote struct {
	pod.Ref
	Why string `json:"why"`
}
