package admission

import "slices"

// Holdings are what an account's pods take of its quota.
type Holdings struct {
	// Used is what they all take, and Own the part of it that the candidate has already.
	Used, Own Amounts
}

// QuotaOf returns the index of an account's quota, or -1 if it has none.
func (r Rules) QuotaOf(account Account) int {
	return slices.IndexFunc(r.Quotas, func(q Quota) bool { return q.Scope.covers(account) })
}

// overQuota charges only what the candidate adds, so a pod of an account that is over its
// quota may stay as it is, or shrink.
func (r Rules) overQuota(c Candidate, account Account, holdings Holdings) Verdict {
	i := r.QuotaOf(account)
	if i < 0 {
		return Verdict{}
	}
	charge := Charge(c.Pod)
	for _, resource := range Resources() {
		allowed, bounded := r.Quotas[i].Allowed[resource]
		if !bounded {
			continue
		}
		if free := c.uncharged(resource); free >= 0 && allowed > 0 {
			return reject(ReasonQuota, "quotas[%d] (%s): %s has no %s request or limit, which a quota of %s demands.",
				i, account, c.Containers[free].describe(), resource, resource.Format(allowed))
		}
		if more, used := charge[resource]-holdings.Own[resource], holdings.Used[resource]; more > 0 && more > allowed-used {
			return reject(ReasonQuota, "quotas[%d] (%s): %s: %s more requested, %s used, %s allowed.",
				i, account, resource, resource.Format(more), resource.Format(used), resource.Format(allowed))
		}
	}
	return Verdict{}
}

// uncharged returns the index of a container with no request for the resource, which would escape the quota, or
// -1.
func (c Candidate) uncharged(r Resource) int {
	request := func(container Container) int64 { return *r.in(&container.Requests) }
	if !slices.Contains(sized[:], r) || !c.Fixed && *r.in(&c.Requests) > peak(c.Containers, request) {
		return -1 // The pod itself requests it for them.
	}
	return slices.IndexFunc(c.Containers, func(container Container) bool { return request(container) == 0 })
}
