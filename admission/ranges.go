package admission

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/evictd/evictd/pod"
)

// Default is an amount that a container did not declare, and was given.
type Default struct {
	// Container is empty for a pod that is its own one container.
	Container string   `json:"container,omitempty"`
	Resource  Resource `json:"resource"`
	// Kind is "request" or "limit".
	Kind  string `json:"kind"`
	Bytes int64  `json:"bytes"`
}

// withDefaults changes the candidate's containers. As in Kubernetes, a container's own limit
// stands in for its request, the maximum for a default limit, and a default limit or else the
// minimum for a default request.
func (r Rules) withDefaults(c Candidate, account Account) (_ Candidate, defaults []Default) {
	for _, resource := range sized {
		var request, limit int64
		if !c.Fixed {
			request, limit = r.defaultsFor(resource, account)
		}
		for i := range c.Containers {
			container := &c.Containers[i]
			give := func(kind string, declared *int64, amount int64) {
				if *declared == 0 && amount > 0 {
					*declared, defaults = amount, append(defaults, Default{container.Name, resource, kind, amount})
				}
			}
			requested, limited := resource.in(&container.Requests), resource.in(&container.Limits)
			*requested = cmp.Or(*requested, *limited)
			give("request", requested, request)
			give("limit", limited, limit)
		}
		// The pod's own figures may hold more: its overhead, or resources at the level of the pod.
		requested, limited := resource.in(&c.Requests), resource.in(&c.Limits)
		*requested = max(*requested, peak(c.Containers, func(c Container) int64 { return *resource.in(&c.Requests) }))
		*limited = max(*limited, peak(c.Containers, func(c Container) int64 { return *resource.in(&c.Limits) }))
	}
	if c.QoS == pod.BestEffort {
		c.QoS = pod.MemoryQoS(c.Requests, c.Limits)
	}
	return c, defaults
}

func (r Rules) defaultsFor(resource Resource, account Account) (request, limit int64) {
	var least, most int64
	for _, lr := range r.LimitRanges {
		if !lr.Scope.covers(account) {
			continue
		}
		request, limit = cmp.Or(request, *resource.in(&lr.DefaultRequest)), cmp.Or(limit, *resource.in(&lr.DefaultLimit))
		least = max(least, *resource.in(&lr.Min))
		if bound := *resource.in(&lr.Max); bound > 0 {
			most = min(cmp.Or(most, bound), bound)
		}
	}
	// One range's default must not put a pod outside another range.
	within := func(amount, most int64) int64 { return min(max(amount, least), cmp.Or(most, max(amount, least))) }
	if limit = cmp.Or(limit, most); limit > 0 {
		limit = within(limit, most)
	}
	return within(cmp.Or(request, limit), limit), limit
}

func (r Rules) outOfRange(c Candidate, account Account) Verdict {
	for i, lr := range r.LimitRanges {
		if !lr.Scope.covers(account) {
			continue
		}
		for _, container := range c.Containers {
			for _, resource := range sized {
				if fault := lr.fault(container, resource); fault != "" {
					return reject(ReasonLimitRange, "limitRanges[%d] (%s): %s %s.", i, lr.Scope, container.describe(), fault)
				}
			}
		}
	}
	return Verdict{}
}

func (lr LimitRange) fault(c Container, r Resource) string {
	request, limit, least, most := *r.in(&c.Requests), *r.in(&c.Limits), *r.in(&lr.Min), *r.in(&lr.Max)
	switch {
	case most > 0 && limit == 0:
		return fmt.Sprintf("has no %s limit, and the maximum is %s", r, r.Format(most))
	case most > 0 && limit > most:
		return fmt.Sprintf("has a limit of %s on %s, and the maximum is %s", r.Format(limit), r, r.Format(most))
	case most > 0 && request > most:
		return fmt.Sprintf("requests %s of %s, and the maximum is %s", r.Format(request), r, r.Format(most))
	case least > 0 && request == 0:
		return fmt.Sprintf("has no %s request, and the minimum is %s", r, r.Format(least))
	case request < least:
		return fmt.Sprintf("requests %s of %s, and the minimum is %s", r.Format(request), r, r.Format(least))
	case limit > 0 && request > limit && cmp.Or(most, *r.in(&lr.DefaultLimit)) > 0:
		return fmt.Sprintf("requests %s of %s, above its limit of %s", r.Format(request), r, r.Format(limit))
	default:
		return ""
	}
}

func (r Rules) forbiddenPort(c Candidate, account Account) Verdict {
	for i, lr := range r.LimitRanges {
		if lr.AllowedHostPorts == nil || !lr.Scope.covers(account) {
			continue
		}
		for _, taken := range c.HostPorts {
			if slices.ContainsFunc(lr.AllowedHostPorts, func(r PortRange) bool { return r.First <= taken.Port && taken.Port <= r.Last }) {
				continue
			}
			port := fmt.Sprintf("host port %d/%.4s", taken.Port, taken.Protocol)
			if taken.Port == 0 {
				port = "a host port of the runtime's choice"
			}
			return reject(ReasonHostPort, "limitRanges[%d] (%s): %s is not among the allowed ones, %v.", i, lr.Scope, port, lr.AllowedHostPorts)
		}
	}
	return Verdict{}
}
