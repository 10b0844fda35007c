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
}

// boundsOf lists a range's amounts, which must rise in this order.
func boundsOf(lr *admission.LimitRange) []bound {
	return []bound{{"min", &lr.Min}, {"defaultRequest", &lr.DefaultRequest}, {"defaultLimit", &lr.DefaultLimit}, {"max", &lr.Max}}
}

func parseLimitRange(n *document.Node) (lr admission.LimitRange, err error) {
	if err := expectFields(n, "namespace", "user", "min", "defaultRequest", "defaultLimit", "max", "allowedHostPorts"); err != nil {
		return lr, err
	}
	if lr.Scope, err = parseScope(n); err != nil {
		return lr, err
	}
	lower := map[string]*document.Node{} // by resource
	for _, b := range boundsOf(&lr) {
		given := n.Get(b.name)
		if given.Kind == document.Null {
			continue
		}
		if *b.amounts, err = parseResources(given); err != nil {
			return lr, err
		}
		for _, amount := range given.Children {
			if err := checkBound(b.name, amount, lower[amount.Key]); err != nil {
				return lr, err
			}
			lower[amount.Key] = amount
		}
	}
	if ports := n.Get("allowedHostPorts"); ports.Kind != document.Null {
		lr.AllowedHostPorts, err = parsePortRanges(ports)
	}
	return lr, err
}

func checkBound(name string, amount, lower *document.Node) error {
	size, err := document.Parse(amount, parseRuleSize)
	isLimit := name == "defaultLimit" || name == "max"
	switch {
	case err != nil:
		return err
	case isLimit && size == 0:
		return amount.Errorf("a limit cannot be 0; leave it out for none")
	case isLimit && amount.Key == string(admission.Memory) && size < leastMemoryLimit:
		return amount.Errorf("%s is below 4Mi, with which no program starts", quantity.Format(size))
	case lower == nil:
		return nil
	}
	if least, _ := document.Parse(lower, quantity.Bytes); size < least {
		return amount.Errorf("%s is below %s; keep min <= defaultRequest <= defaultLimit <= max", quantity.Format(size), quantity.Format(least))
	}
	return nil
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

func showLimitRange(lr admission.LimitRange) string {
	words := []string{lr.Scope.String() + ":"}
	for _, b := range boundsOf(&lr) {
		if b.amounts.Memory > 0 {
			words = append(words, fmt.Sprintf("%s.memory=%s", b.name, quantity.Format(b.amounts.Memory)))
		}
		if b.amounts.EphemeralStorage > 0 {
			words = append(words, fmt.Sprintf("%s.ephemeral-storage=%s", b.name, quantity.Format(b.amounts.EphemeralStorage)))
		}
	}
	if lr.AllowedHostPorts != nil {
		words = append(words, fmt.Sprintf("allowedHostPorts=%v", lr.AllowedHostPorts))
	}
	return strings.Join(words, " ")
}
