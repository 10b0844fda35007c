package runtime

import (
	"cmp"
	"path"
	"strings"

	"github.com/evictd/evictd/pod"
)

// ContainerRule is an item of containerRules. What it leaves unset is nil or zero.
type ContainerRule struct {
	// Name is a pattern, and Label is KEY=PATTERN. A container must match each that is set.
	Name, Label string

	Priority                                 *int32
	Requests                                 pod.Resources
	Protected, Disposable, Pausable, Restart *bool
}

// RuleFor merges the rules that match a container. For each field, the first that sets it wins.
func (s *Settings) RuleFor(name string, labels map[string]string) (merged ContainerRule) {
	for _, rule := range s.ContainerRules {
		if !rule.matches(name, labels) {
			continue
		}
		merged.Priority = cmp.Or(merged.Priority, rule.Priority)
		merged.Requests.Memory = cmp.Or(merged.Requests.Memory, rule.Requests.Memory)
		merged.Requests.EphemeralStorage = cmp.Or(merged.Requests.EphemeralStorage, rule.Requests.EphemeralStorage)
		merged.Protected = cmp.Or(merged.Protected, rule.Protected)
		merged.Disposable = cmp.Or(merged.Disposable, rule.Disposable)
		merged.Pausable = cmp.Or(merged.Pausable, rule.Pausable)
		merged.Restart = cmp.Or(merged.Restart, rule.Restart)
	}
	return merged
}

// Apply returns the pod with the priority, requests and protection that the rule sets.
func (r ContainerRule) Apply(p pod.Pod) pod.Pod {
	p.Priority = *cmp.Or(r.Priority, &p.Priority)
	p.Protected = *cmp.Or(r.Protected, &p.Protected)
	p.Requests.EphemeralStorage = cmp.Or(r.Requests.EphemeralStorage, p.Requests.EphemeralStorage)
	if r.Requests.Memory > 0 {
		p.Requests.Memory = r.Requests.Memory
		p.QoS = pod.MemoryQoS(p.Requests, p.Limits)
	}
	return p
}

func (r ContainerRule) matches(name string, labels map[string]string) bool {
	key, pattern, _ := strings.Cut(r.Label, "=")
	value, labelled := labels[key]
	return (r.Name == "" || matchText(r.Name, name)) && (r.Label == "" || labelled && matchText(pattern, value))
}

// matchText is [path.Match] with a * that also matches a slash, as labels often hold paths and addresses.
func matchText(pattern, text string) bool {
	matched, _ := path.Match(strings.ReplaceAll(pattern, "/", "\x00"), strings.ReplaceAll(text, "/", "\x00")) // The settings hold no bad pattern.
	return matched
}
