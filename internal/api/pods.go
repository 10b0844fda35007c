package api

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/evictd/evictd/internal/admit"
	"github.com/evictd/evictd/internal/evictor"
	"github.com/evictd/evictd/internal/runtime/local"
	"github.com/evictd/evictd/internal/sys/apierror"
	"github.com/evictd/evictd/internal/sys/peer"
	"github.com/evictd/evictd/pod"
)

const (
	// maxGrace is the longest grace that an order may give.
	maxGrace = 24 * time.Hour
	// maxPodQuery is more than a namespace and a name.
	maxPodQuery = 1024
	// maxName bounds what a reservation stores of a request, and maxCharge what a user's pod does.
	maxName   = 253
	maxCharge = 4096
	// maxToken holds a UUID, or a SHA-256 in hex.
	maxToken = 64
)

func (r Routes) admit(req request, application admit.Application) (any, error) {
	if err := mayClaim(req.caller, application.Pod); err != nil {
		return nil, err
	}
	if err := validateApplication(application); err != nil {
		return nil, err
	}
	// Anybody else could fill a namespace's quota with pods that never come.
	application.Reserve = application.Reserve && req.caller.Admin()
	return r.Gate.Apply(req.Context(), application)
}

func (r Routes) start(req request, start admit.StartRequest) (any, error) {
	if err := validateSpec(req.caller, start.Spec); err != nil {
		return nil, err
	}
	if start.Cleanup && len(start.Charge) > 0 {
		return nil, fmt.Errorf("%w: --cleanup takes no --charge, which would count against its allowance", local.ErrInvalid)
	}
	return r.Gate.Start(req.Context(), start, req.caller)
}

func (r Routes) wait(req request, job admit.QueueRequest) (any, error) {
	if err := validateSpec(req.caller, job.Spec); err != nil {
		return nil, err
	}
	if job.Ticket == "" || max(len(job.Ticket), len(job.Command)) > maxToken || job.Arrived < 0 {
		return nil, badRequest("give a ticket; it and the command's hash have up to %d bytes, and arrived is not negative", maxToken)
	}
	return r.Gate.Wait(req.Context(), job, req.caller)
}

func (r Routes) interrupt(req request) (any, error) {
	r.Gate.Interrupt(req.PathValue("uid"), req.caller)
	return struct{}{}, nil
}

func validateSpec(caller peer.Caller, spec local.Spec) error {
	if err := errors.Join(spec.Validate(), mayClaim(caller, spec.Pod())); err != nil {
		return err
	}
	if len(strings.Join(spec.Charge, "")) > maxCharge && !caller.Admin() {
		return fmt.Errorf("%w: --charge: the paths are over %d bytes in all", local.ErrInvalid, maxCharge)
	}
	return nil
}

func (r Routes) end(req request) (any, error) {
	return r.Gate.End(req.Context(), req.PathValue("uid"), req.caller)
}

func (r Routes) evict(req request, order evictor.Order) (any, error) {
	if err := ValidateOrder(order); err != nil {
		return nil, badRequest("%v", err)
	}
	return r.Evictor.Evict(req.Context(), order, req.caller)
}

func (r Routes) departure(req request) (any, error) {
	return r.Evictor.Departure(req.PathValue("uid")), nil
}

func (r Routes) drain(request) (any, error) { return r.Gate.Drain(), nil }

func (r Routes) cordon(req request) (any, error) {
	return r.Gate.SetDrained(req.Context(), true, req.caller)
}

func (r Routes) uncordon(req request) (any, error) {
	return r.Gate.SetDrained(req.Context(), false, req.caller)
}

func mayClaim(caller peer.Caller, claimed pod.Pod) error {
	if claimed.Critical() && caller.UID != 0 {
		return fmt.Errorf("%w: only root may claim a critical priority (%d or more) or a static pod", apierror.ErrForbidden, pod.CriticalPriority)
	}
	return nil
}

func validateApplication(a admit.Application) error {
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

// ValidateOrder says what is wrong with an order, whichever pod it names.
func ValidateOrder(o evictor.Order) error {
	switch {
	case len(o.Pod) > maxPodQuery:
		return fmt.Errorf("the pod's name is over %d bytes", maxPodQuery)
	case o.Grace == nil:
	case *o.Grace < 0 || *o.Grace > maxGrace:
		return fmt.Errorf("--grace-period %s: it must be from 0s to %s", *o.Grace, maxGrace)
	case o.Force && *o.Grace > 0:
		return errors.New("--force kills at once, so it takes no --grace-period but 0")
	}
	return nil
}
