package config

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/evictd/evictd/admission"
	"github.com/evictd/evictd/internal/sys/document"
	"github.com/evictd/evictd/internal/sys/quantity"
	"github.com/evictd/evictd/pod"
)

// leastMemoryLimit is the least that a local pod can be started with.
const leastMemoryLimit = 4 << 20

type bound struct {
	name    string
	amounts *pod.Resources
	isLimit bool
}

// boundsOf lists a range's amounts, which must rise in this order.
func boundsOf(lr *admission.LimitRange) []bound {
	return []bound{{"min", &lr.Min, false}, {"defaultRequest", &lr.DefaultRequest, false}, {"defaultLimit", &lr.DefaultLimit, true}, {"max", &lr.Max, true}}
}

func parseLimitRange(n *document.Node) (lr admission.LimitRange, err error) {
	var keys []key
	for _, b := range boundsOf(&lr) {
		keys = append(keys, key{name: b.name, store: nested(b.amounts, parseResources)})
	}
	keys = append(keys, key{name: "allowedHostPorts", store: nested(&lr.AllowedHostPorts, parsePortRanges)})
	if err := decodeRule(n, &lr.Scope, keys...); err != nil {
		return lr, err
	}
	lower := map[string]int64{} // by resource
	for _, b := range boundsOf(&lr) {
		for _, amount := range n.Get(b.name).Children {
			if lower[amount.Key], err = b.check(amount, lower[amount.Key]); err != nil {
				return lr, err
			}
		}
	}
	return lr, nil
}

// check returns one of the bound's amounts, if it can be met and is not below the previous bound's.
func (b bound) check(amount *document.Node, lower int64) (int64, error) {
	size, err := document.Parse(amount, parseRuleSize)
	switch {
	case err != nil:
	case b.isLimit && size == 0:
		err = amount.Errorf("a limit cannot be 0; leave it out for none")
	case b.isLimit && amount.Key == string(admission.Memory) && size < leastMemoryLimit:
		err = amount.Errorf("%s is below 4Mi, with which no program starts", quantity.Format(size))
	case size < lower:
		err = amount.Errorf("%s is below %s; keep min <= defaultRequest <= defaultLimit <= max", quantity.Format(size), quantity.Format(lower))
	}
	return size, err
}

func parsePortRanges(n *document.Node) ([]admission.PortRange, error) {
	ranges := []admission.PortRange{}
	_, err := parseList(n, func(text string) (string, error) {
		from, to, isRange := strings.Cut(strings.TrimSuffix(text, ".0"), "-")
		if !isRange {
			to = from
		}
		first, firstErr := strconv.ParseUint(strings.TrimSpace(from), 10, 16)
		last, lastErr := strconv.ParseUint(strings.TrimSpace(to), 10, 16)
		switch {
		case cmp.Or(firstErr, lastErr) != nil || first == 0 || first > last:
			return "", fmt.Errorf("%.80q is not a port from 1 to 65535 or a rising range of them, such as 8000-8999", text)
		case len(ranges) == maxRules:
			return "", fmt.Errorf("more than %d ports and ranges", maxRules)
		}
		ranges = append(ranges, admission.PortRange{First: uint16(first), Last: uint16(last)})
		return text, nil
	})
	return ranges, err
}

func showLimitRange(lr admission.LimitRange) (_, value string) {
	value = lr.Scope.String() + ":"
	for _, b := range boundsOf(&lr) {
		value += showResources(b.name+".", *b.amounts)
	}
	if lr.AllowedHostPorts != nil {
		value += fmt.Sprintf(" allowedHostPorts=%v", lr.AllowedHostPorts)
	}
	return "", value
}
