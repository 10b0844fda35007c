package quota

import (
	"cmp"
	"slices"
	"strings"

	"github.com/evictd/evictd/admission"
	"github.com/evictd/evictd/stats"
)

// holder identifies a pod.
type holder struct {
	Account admission.Account `json:"account"`
	Name    string            `json:"name"`
	ID      string            `json:"id,omitempty"`
}

// matches compares names unless both have an ID. A container's UID is its ID, a dash and its start time.
func (h holder) matches(other holder) bool {
	switch {
	case h.Account != other.Account:
		return false
	case h.ID == "" || other.ID == "":
		return h.Name == other.Name
	default:
		return h.ID == other.ID || strings.HasPrefix(other.ID, h.ID+"-") || strings.HasPrefix(h.ID, other.ID+"-")
	}
}

// reservation keeps quota for a pod from its admission until it runs with what it asked for.
type reservation struct {
	holder
	Charge  admission.Amounts `json:"charge"`
	Expires stats.Instant     `json:"lapses"`
	// Started is not stored, as after a restart a daemon's pods are not known at once.
	Started bool `json:"-"`
}

// holding is what one pod takes: the greater of what it runs with and what it has reserved.
type holding struct {
	holder
	charge admission.Amounts
	// reservation is an index, or -1.
	reservation int
	// pending means that the reservation is for more than the pod runs with.
	runs, pending bool
}

func (b *Book) holdings(running []Running) []holding {
	all := make([]holding, len(running), len(running)+len(b.reservations))
	for i, p := range running {
		all[i] = holding{holder: holder{p.Account, p.Pod.Name, p.Pod.UID}, charge: admission.Charge(p.Pod), reservation: -1, runs: true}
	}
	for i, r := range b.reservations {
		at := slices.IndexFunc(all[:len(running)], func(h holding) bool { return h.reservation < 0 && r.matches(h.holder) })
		if at < 0 {
			all = append(all, holding{holder: r.holder, charge: r.Charge, reservation: i, pending: true})
			continue
		}
		h := &all[at]
		h.reservation = i
		for resource, reserved := range r.Charge {
			if reserved > h.charge[resource] {
				h.charge[resource], h.pending = reserved, true
			}
		}
	}
	return all
}

// Standing is an account's usage of its quota.
type Standing struct {
	admission.Account
	// Used has every resource, and includes what is reserved. Allowed has those that are bounded.
	Used    admission.Amounts `json:"used"`
	Allowed admission.Amounts `json:"allowed"`
	// Reserved counts the pods that have been admitted, and are yet to start or to grow.
	Reserved int `json:"reserved"`
}

// Standings lists each account with a quota that holds something or is named in the rules.
func (b *Book) Standings(rules admission.Rules) []Standing {
	standings := map[admission.Account]*Standing{}
	standingOf := func(account admission.Account) *Standing {
		if i := rules.QuotaOf(account); standings[account] == nil && i >= 0 && len(rules.Quotas[i].Allowed) > 0 {
			standings[account] = &Standing{Account: account, Used: admission.Amounts{}, Allowed: rules.Quotas[i].Allowed}
			for _, resource := range admission.Resources() {
				standings[account].Used[resource] = 0
			}
		}
		return standings[account]
	}
	for _, q := range rules.Quotas {
		if !strings.ContainsAny(q.Scope.String(), "*?[") {
			standingOf(q.Scope)
		}
	}

	b.mu.Lock()
	defer b.mu.Unlock()
	running := b.config.Running()
	b.settle(running)
	for _, h := range b.holdings(running) {
		if s := standingOf(h.Account); s != nil {
			if s.Used.Add(h.charge); h.pending {
				s.Reserved++
			}
		}
	}
	list := make([]Standing, 0, len(standings))
	for _, s := range standings {
		list = append(list, *s)
	}
	slices.SortFunc(list, func(a, b Standing) int { return cmp.Compare(a.String(), b.String()) })
	return list
}
