package config

import (
	"cmp"
	"errors"
	"fmt"
	"os/user"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/evictd/evictd/admission"
	"github.com/evictd/evictd/internal/runtime/local"
	"github.com/evictd/evictd/internal/sys/document"
	"github.com/evictd/evictd/internal/sys/quantity"
)

// maxRules bounds each list of rules, and the ranges of ports in one rule.
const maxRules = 256

const tooManyRules = "%d rules, and the limit is %d; a pattern covers many namespaces or users"

var namespacePattern = regexp.MustCompile(`^[\w.*?\[\]^-]{1,253}$`)

// decodeRule is decode for a rule, which has a scope too. A null scope is a mistake, as
// leaving it out widens the rule.
func decodeRule(n *document.Node, scope *admission.Account, keys ...key) error {
	err := decode(n, "field", append([]key{
		{name: "namespace", store: scalar(&scope.Namespace, parseNamespaceScope), notNull: true},
		{name: "user", store: scalar(&scope.User, parseUserScope), notNull: true},
	}, keys...)...)
	if err == nil && scope.Namespace != "" && scope.User != "" {
		err = n.Errorf("give namespace or user, not both: a local pod goes by its user, and any other by its namespace")
	}
	return err
}

func parseNamespaceScope(text string) (string, error) {
	if !namespacePattern.MatchString(text) {
		return "", fmt.Errorf(`%.80q is not one namespace or pattern, such as ci, "team-*" or "*"`, text)
	}
	return parsePattern(text)
}

// parseUserScope returns "*" or a user's ID.
func parseUserScope(text string) (string, error) {
	if text == "*" {
		return text, nil
	}
	if id, err := strconv.ParseUint(strings.TrimSuffix(text, ".0"), 10, 32); err == nil {
		return admission.UserAccount(uint32(id)).User, nil
	}
	found, err := user.Lookup(text)
	if _, unknown := errors.AsType[user.UnknownUserError](err); unknown || text == "" {
		return "", fmt.Errorf(`/etc/passwd has no user %.80q; give a name from there, a numeric ID or "*"`, text)
	} else if err != nil {
		return "", fmt.Errorf("look up the user %.80q: %w", text, err)
	}
	return found.Uid, nil
}

func parseQuota(n *document.Node) (q admission.Quota, err error) {
	q.Allowed = admission.Amounts{}
	var keys []key
	for _, resource := range admission.Resources() {
		parse := quantity.Count
		if resource == admission.Memory || resource == admission.EphemeralStorage {
			parse = parseRuleSize
		}
		keys = append(keys, key{name: string(resource), store: store{set: func(n *document.Node) (err error) {
			q.Allowed[resource], err = document.Parse(n, parse)
			return err
		}}})
	}
	if err = decodeRule(n, &q.Scope, keys...); err == nil && q.Scope == (admission.Account{}) {
		err = n.Errorf(`give a namespace, or a user for local pods; "*" gives each one this quota`)
	}
	return q, err
}

// parseRuleSize fails on a size that has lost its unit, with which admission would reject every pod.
func parseRuleSize(text string) (int64, error) {
	size, err := quantity.Bytes(text)
	if err == nil && size > 0 && size < implausiblySmall && !strings.ContainsAny(text, "kKM") {
		err = fmt.Errorf("%q is in bytes; give a unit such as Mi or Gi", text)
	}
	return size, err
}

func showQuota(q admission.Quota) (_, value string) {
	for _, resource := range admission.Resources() {
		if allowed, bounded := q.Allowed[resource]; bounded {
			value += fmt.Sprintf(" %s=%s", resource, resource.Format(allowed))
		}
	}
	return "", q.Scope.String() + ":" + cmp.Or(value, " unlimited")
}

func (l *loader) warnOfUnusedRules() {
	rules := l.Admission
	if len(rules.LimitRanges)+len(rules.Quotas) > 0 && l.onlyOrchestrated() {
		l.warn("limitRanges and quotas have no effect on Kubernetes pods; use the cluster's LimitRange and ResourceQuota")
		return
	}
	for i, q := range rules.Quotas {
		if first := rules.QuotaOf(q.Scope); first >= 0 && first < i {
			l.warn("quotas[%d] has no effect, as quotas[%d] comes first and covers %s", i, first, q.Scope)
		}
		if _, bounded := q.Allowed[admission.HostPorts]; bounded && q.Scope.User != "" {
			l.warn("quotas[%d].hostPorts has no effect, as local pods declare no ports", i)
		}
	}
	byUser := func(q admission.Quota) bool { return q.Scope.User != "" }
	if len(rules.Quotas) > 0 && l.Uses(local.Name) && !slices.ContainsFunc(rules.Quotas, byUser) {
		l.warn(`no quota bounds "evictd run": local pods are charged to their user, whatever their --namespace; add one with user: "*"`)
	}
}
