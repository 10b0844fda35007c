package api

import (
	"fmt"
	"net/http"
	"os"

	"github.com/evictd/evictd/internal/admit"
	"github.com/evictd/evictd/internal/runtime/local"
	"github.com/evictd/evictd/pod"
)

// maxName bounds what a reservation stores of a request.
const maxName = 253

func (r Routes) admit(request *http.Request) (any, error) {
	var application admit.Application
	if err := decode(request, &application); err != nil {
		return nil, err
	}
	caller := callerOf(request)
	if err := mayClaim(caller, application.Pod); err != nil {
		return nil, err
	}
	if err := validate(application); err != nil {
		return nil, err
	}
	// Anybody else could fill a namespace's quota with pods that never come.
	application.Reserve = application.Reserve && (caller.UID == 0 || int(caller.UID) == os.Geteuid())
	return r.Gate.Apply(request.Context(), application)
}

func validate(a admit.Application) error {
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
