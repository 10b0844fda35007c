package admission

import (
	"cmp"
	"fmt"
	"path"
	"strconv"

	"github.com/evictd/evictd/pod"
)

// The reasons for which a rule rejects a pod.
const (
	ReasonLimitRange = "LimitRange"
	ReasonHostPort   = "HostPort"
	ReasonQuota      = "Quota"
)

// Rules are the limits on new pods. The zero value admits every pod as it is.
type Rules struct {
	// Every range that covers a pod applies, and the first that has a default gives it.
	LimitRanges []LimitRange
	// The first quota that covers an account is its quota.
	Quotas []Quota
}

// Account is what a pod is charged to: a namespace or a user, never both. In a rule, its
// fields are [path.Match] patterns, and the zero value covers every account.
type Account struct {
	Namespace string `json:"namespace,omitempty"`
	// User is a user's ID, in decimal.
	User string `json:"user,omitempty"`
}

// UserAccount returns the account of the user who has that ID.
func UserAccount(uid uint32) Account { return Account{User: strconv.FormatUint(uint64(uid), 10)} }

// String returns "namespace NAME" or "user ID".
func (a Account) String() string {
	switch {
	case a.User != "":
		return "user " + a.User
	case a.Namespace != "":
		return "namespace " + a.Namespace
	default:
		return "every pod"
	}
}

// covers reports whether a rule with this scope applies to an account.
func (a Account) covers(account Account) bool {
	matches := func(pattern, name string) bool {
		matched, _ := path.Match(pattern, name) // A bad pattern matches nothing.
		return pattern == "" || name != "" && (matched || pattern == "*")
	}
	return matches(a.Namespace, account.Namespace) && matches(a.User, account.User)
}

// LimitRange bounds each container of a pod. An amount of zero is not set.
type LimitRange struct {
	Scope Account
	// Min is the least request, and Max the greatest limit. Each demands that there be one.
	Min, Max                     pod.Resources
	DefaultRequest, DefaultLimit pod.Resources
	// AllowedHostPorts allows any port if it is nil, and none if it is empty.
	AllowedHostPorts []PortRange
}

// PortRange includes both of its ends.
type PortRange struct{ First, Last uint16 }

// String returns "80" or "8000-8999".
func (r PortRange) String() string {
	if r.First == r.Last {
		return strconv.Itoa(int(r.First))
	}
	return strconv.Itoa(int(r.First)) + "-" + strconv.Itoa(int(r.Last))
}

// Quota is what each account in its scope may hold. A resource that is absent is not bounded.
type Quota struct {
	Scope   Account
	Allowed Amounts
}

// Review is what the rules make of a candidate.
type Review struct {
	Verdict
	// Pod has the defaults in its requests, limits and class.
	Pod      pod.Pod   `json:"-"`
	Defaults []Default `json:"defaults,omitempty"`
}

// Review gives a candidate its defaults, and then tries the limit ranges, the host ports
// and the quota, in that order. A critical pod is admitted as it is.
func (r Rules) Review(candidate Candidate, account Account, holdings Holdings) Review {
	admit := Verdict{Admit: true}
	if candidate.Critical() {
		return Review{Verdict: admit, Pod: candidate.Pod}
	}
	c, defaults := r.withDefaults(candidate.itemized(), account)
	verdict := cmp.Or(r.outOfRange(c, account), r.forbiddenPort(c, account), r.overQuota(c, account, holdings), admit)
	return Review{Verdict: verdict, Pod: c.Pod, Defaults: defaults}
}

// reject is the answer of a rule that the pod breaks. Any other answers with the zero Verdict.
func reject(reason, format string, args ...any) Verdict {
	return Verdict{Reason: reason, Message: fmt.Sprintf(format, args...)}
}
