package config

import (
	"errors"
	"fmt"
	"os/user"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/evictd/evictd/admission"
	"github.com/evictd/evictd/internal/runtime/kube"
	"github.com/evictd/evictd/internal/runtime/local"
	"github.com/evictd/evictd/internal/sys/document"
	"github.com/evictd/evictd/internal/sys/quantity"
)

const (
	fieldLimitRanges = "limitRanges"
	fieldQuotas      = "quotas"

	// maxRules bounds each list of rules, and the ranges of ports in one rule.
	maxRules             = 256
	maxReservationPeriod = time.Hour
)

var namespacePattern = regexp.MustCompile(`^[\w.*?\[\]^-]{1,253}$`)

func (l *loader) admissionTable() []field {
	return []field{
		{fieldLimitRanges, "", "", false, list, "", ruleList(l, fieldLimitRanges, &l.Admission.LimitRanges, parseLimitRange, showLimitRange)},
		{fieldQuotas, "", "", false, list, "", ruleList(l, fieldQuotas, &l.Admission.Quotas, parseQuota, showQuota)},
		{"quotaReservationPeriod", "quota-reservation-period", "30s", false, single,
			"`duration` for which quota is kept for a pod that is admitted and has not started", scalar(&l.ReservationPeriod, parseReservationPeriod)},
	}
}

func ruleList[T any](l *loader, name string, rules *[]T, parse func(*document.Node) (T, error), show func(T) string) store {
	return store{
		set: func(n *document.Node) error {
			if *rules = nil; n.Kind == document.Null {
				return nil
			}
			if err := n.Expect(document.List); err != nil {
				return err
			}
			if len(n.Children) > maxRules {
				return n.Errorf("%d rules, and the limit is %d; a pattern covers many namespaces or users", len(n.Children), maxRules)
			}
			for _, item := range n.Children {
				rule, err := parse(item)
				if err != nil {
					return err
				}
				*rules = append(*rules, rule)
			}
			return nil
		},
		rows: func() (rows []Setting) {
			for i, rule := range *rules {
				rows = append(rows, Setting{fmt.Sprintf("%s[%d]", name, i), show(rule), l.given[name].origin})
			}
			return rows
		},
	}
}

func parseReservationPeriod(text string) (time.Duration, error) {
	period, err := parseDuration(text)
	if err == nil && (period < time.Second || period > maxReservationPeriod) {
		err = fmt.Errorf("%.80q is not from 1s to 1h", text)
	}
	return period, err
}

// parseScope takes an empty key for a mistake, as leaving it out widens the rule.
func parseScope(n *document.Node) (scope admission.Account, err error) {
	for _, child := range n.Children {
		switch child.Key {
		case "namespace":
			scope.Namespace, err = document.Parse(child, parseNamespaceScope)
		case "user":
			scope.User, err = document.Parse(child, parseUserScope)
		}
		if err != nil {
			return scope, err
		}
	}
	if scope.Namespace != "" && scope.User != "" {
		return scope, n.Errorf("give namespace or user, not both: a local pod goes by its user, and any other by its namespace")
	}
	return scope, nil
}

func parseNamespaceScope(text string) (string, error) {
	if !namespacePattern.MatchString(text) {
		return "", fmt.Errorf(`%.80q is not one namespace or pattern, such as ci, "team-*" or "*"`, text)
	}
	return text, checkPattern(text)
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
	known := []string{"namespace", "user"}
	for _, resource := range admission.Resources() {
		known = append(known, string(resource))
	}
	if err := expectFields(n, known...); err != nil {
		return q, err
	}
	if q.Scope, err = parseScope(n); err != nil {
		return q, err
	} else if q.Scope == (admission.Account{}) {
		return q, n.Errorf(`give a namespace, or a user for local pods; "*" gives each one this quota`)
	}
	q.Allowed = admission.Amounts{}
	for _, resource := range admission.Resources() {
		parse := quantity.Count
		if resource == admission.Memory || resource == admission.EphemeralStorage {
			parse = parseRuleSize
		}
		if child := n.Get(string(resource)); child.Kind != document.Null {
			if q.Allowed[resource], err = document.Parse(child, parse); err != nil {
				return q, err
			}
		}
	}
	return q, nil
}

// parseRuleSize refuses a size that has lost its unit, which would refuse every pod.
func parseRuleSize(text string) (int64, error) {
	size, err := quantity.Bytes(text)
	if err == nil && size > 0 && size < implausiblySmall && !strings.ContainsAny(text, "kKM") {
		err = fmt.Errorf("%q is in bytes; give a unit such as Mi or Gi", text)
	}
	return size, err
}

func showQuota(q admission.Quota) string {
	words := []string{q.Scope.String() + ":"}
	for _, resource := range admission.Resources() {
		if allowed, bounded := q.Allowed[resource]; bounded {
			words = append(words, fmt.Sprintf("%s=%s", resource, resource.Format(allowed)))
		}
	}
	if len(q.Allowed) == 0 {
		words = append(words, "unlimited")
	}
	return strings.Join(words, " ")
}

func (l *loader) warnOfIdleRules() {
	rules := l.Admission
	if len(rules.LimitRanges)+len(rules.Quotas) > 0 && l.OnlyKubernetes() {
		l.warn("%s and %s have no effect on Kubernetes pods; use the cluster's LimitRange and ResourceQuota", fieldLimitRanges, fieldQuotas)
		return
	}
	for i, q := range rules.Quotas {
		if first := rules.QuotaOf(q.Scope); first >= 0 && first < i {
			l.warn("%s[%d] has no effect, as %[1]s[%[3]d] comes first and covers %s", fieldQuotas, i, first, q.Scope)
		}
		if _, bounded := q.Allowed[admission.HostPorts]; bounded && q.Scope.User != "" {
			l.warn("%s[%d].hostPorts has no effect, as local pods declare no ports", fieldQuotas, i)
		}
	}
	byUser := func(q admission.Quota) bool { return q.Scope.User != "" }
	if len(rules.Quotas) > 0 && l.Uses(local.Name) && !slices.ContainsFunc(rules.Quotas, byUser) {
		l.warn(`no quota bounds "evictd run": local pods are charged to their user, whatever their --namespace; add one with user: "*"`)
	}
}

// OnlyKubernetes reports whether every pod has an API server to apply limits to it.
func (s *Settings) OnlyKubernetes() bool {
	return slices.Equal(s.Runtimes, []string{kube.Name})
}
