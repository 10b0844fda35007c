package api

import (
	"fmt"
	"net/http"
	"os"

	"github.com/evictd/evictd/admission"
	"github.com/evictd/evictd/internal/runtime/local"
	"github.com/evictd/evictd/pod"
)

// maxName bounds what a reservation stores of a request.
const maxName = 253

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

func (r Routes) admit(request *http.Request) (any, error) {
	var application Application
	if err := decode(request, &application); err != nil {
		return nil, err
	}
	caller := callerOf(request)
	if err := mayClaim(caller, application.Pod); err != nil {
		return nil, err
	}
	if err := application.validate(); err != nil {
		return nil, err
	}
	// Anybody else could fill a namespace's quota with pods that never come.
	application.Reserve = application.Reserve && (caller.UID == 0 || int(caller.UID) == os.Geteuid())
	return r.Gate.Apply(request.Context(), application)
}

func (a Application) validate() error {
	declared := []pod.Resources{a.Requests, a.Limits}
	for _, c := range a.Containers {
		declared = append(declared, c.Requests, c.Limits)
	}
	if a.Resize != nil {
		declared = append(declared, pod.Resources{Memory: min(a.Resize.Request, a.Resize.Limit)})
	}
	for _, resources := range declared {
		if min(resources.Memory, resources.EphemeralStorage) < 0 {
			return fmt.Errorf("%w: a request or limit is negative", local.ErrInvalid)
		}
	}
	if max(len(a.Name), len(a.Namespace), len(a.ID)) > maxName {
		return fmt.Errorf("%w: the name, namespace or ID is over %d bytes", local.ErrInvalid, maxName)
	}
	return nil
}
