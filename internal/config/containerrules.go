package config

import (
	"fmt"
	"strings"

	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/runtime/docker"
	"github.com/evictd/evictd/internal/sys/document"
	"github.com/evictd/evictd/pod"
)

// maxRulePattern bounds a pattern, which is matched against every container at every list.
const maxRulePattern = 1024

func parseContainerRule(n *document.Node) (rule runtime.ContainerRule, err error) {
	// A selector that is left blank would widen the rule, so null is refused.
	err = decode(n, "field",
		key{name: "name", store: scalar(&rule.Name, parseNamePattern), notNull: true},
		key{name: "label", store: scalar(&rule.Label, parseLabelPattern), notNull: true},
		key{name: "priority", store: pointerTo(&rule.Priority, parseInt[int32])},
		key{name: "requests", store: nested(&rule.Requests, parseResources)},
		key{name: "protected", store: pointerTo(&rule.Protected, document.Bool)},
		key{name: "disposable", store: pointerTo(&rule.Disposable, document.Bool)},
		key{name: "pausable", store: pointerTo(&rule.Pausable, document.Bool)},
		key{name: "restart", store: pointerTo(&rule.Restart, document.Bool)})
	switch {
	case err != nil:
	case rule.Name == "" && rule.Label == "":
		err = n.Errorf(`give a name, a label or both; name: "*" matches every container`)
	case rule == runtime.ContainerRule{Name: rule.Name, Label: rule.Label}:
		err = n.Errorf("the rule sets nothing; give it priority, requests, protected, disposable, pausable or restart")
	}
	return rule, err
}

// pointerTo stores a value whose zero differs from leaving it out.
func pointerTo[T any](target **T, parse func(string) (T, error)) store {
	return scalar(target, func(text string) (*T, error) {
		value, err := parse(text)
		return &value, err
	})
}

func parseNamePattern(text string) (string, error) {
	switch {
	case strings.Contains(text, "/"):
		return "", fmt.Errorf("%.80q has a slash; give the container's name without its namespace", text)
	case strings.Contains(text, "="):
		return "", fmt.Errorf("%.80q is not a name; give KEY=PATTERN as label", text)
	case strings.ContainsAny(text, ",|$") || strings.HasPrefix(text, "^"):
		// It would match no container, and so protect none.
		return "", fmt.Errorf("%.80q looks like a list or a regular expression; give each name a rule, with * for any text", text)
	}
	return parseRulePattern(text)
}

func parseLabelPattern(text string) (string, error) {
	switch key, _, found := strings.Cut(text, "="); {
	case !found || key == "":
		return "", fmt.Errorf("%.80q is not KEY=PATTERN; the pattern * matches any value", text)
	case strings.ContainsAny(key, `*?[\ `):
		return "", fmt.Errorf("the key %.80q must be spelt out, with no space; only the value is a pattern", key)
	}
	return parseRulePattern(text)
}

func parseRulePattern(text string) (string, error) {
	if len(text) > maxRulePattern || hasControl(text) {
		return "", fmt.Errorf("%.80q has a control character, or more than %d bytes", text, maxRulePattern)
	}
	return parsePattern(text)
}

func showContainerRule(rule runtime.ContainerRule) (_, value string) {
	if rule.Name != "" {
		value += " name=" + rule.Name
	}
	if rule.Label != "" {
		value += " label=" + rule.Label
	}
	value += showIfSet("priority", rule.Priority) + showResources("", rule.Requests) + showIfSet("protected", rule.Protected) +
		showIfSet("disposable", rule.Disposable) + showIfSet("pausable", rule.Pausable) + showIfSet("restart", rule.Restart)
	return "", strings.TrimSpace(value)
}

func showIfSet[T any](name string, value *T) string {
	if value == nil {
		return ""
	}
	return fmt.Sprintf(" %s=%v", name, *value)
}

// warnOfIdleRuleFields names the fields that their own rule, or the runtimes, leave without effect.
func (l *loader) warnOfIdleRuleFields() {
	on := func(value *bool) bool { return value != nil && *value }
	for i, rule := range l.ContainerRules {
		n := l.fieldOf(&l.ContainerRules).node.Children[i]
		switch evictable := rule.Apply(pod.Pod{}).Evictable(); {
		case !evictable && (on(rule.Disposable) || on(rule.Pausable) || on(rule.Restart)):
			l.warnAt(n, "a protected or critical container is never removed, paused or restarted")
		case on(rule.Restart) && on(rule.Disposable):
			l.warnAt(n.Get("restart"), "has no effect, as a disposable victim is removed")
		case on(rule.Restart) && !l.Uses(docker.Name):
			l.warnAt(n.Get("restart"), "has no effect without --runtime=%s", docker.Name)
		}
	}
}
