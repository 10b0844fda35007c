package config

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/sys/document"
	"github.com/evictd/evictd/internal/sys/quantity"
)

const defaultUnitGrace = 30 * time.Second

func (l *loader) setSystemdPods(n *document.Node) error {
	l.SystemdPods = nil
	if n.Kind == document.Null {
		return nil
	}
	if err := n.Expect(document.List); err != nil {
		return err
	}
	for _, item := range n.Children {
		p, err := parseSystemdPod(item)
		if err != nil {
			return err
		}
		l.SystemdPods = append(l.SystemdPods, p)
	}
	return nil
}

func parseSystemdPod(n *document.Node) (runtime.SystemdPod, error) {
	p := runtime.SystemdPod{GracePeriod: defaultUnitGrace}
	err := expectFields(n, "unit", "cgroup", "priority", "requests", "gracePeriod", "charge")
	if err != nil {
		return p, err
	}
	for _, child := range n.Children {
		if child.Kind == document.Null {
			continue
		}
		switch child.Key {
		case "unit":
			p.Unit, err = document.Parse(child, parseUnitPattern)
		case "cgroup":
			p.Cgroup, err = document.Parse(child, parseCgroupPattern)
		case "priority":
			p.Priority, err = document.Parse(child, parseInt32)
		case "requests":
			p.Requests, err = parseResources(child)
		case "gracePeriod":
			p.GracePeriod, err = document.Parse(child, parseDuration)
		case "charge":
			p.Charge, err = parseList(child, parseCharge)
		}
		if err != nil {
			return p, err
		}
	}
	if (p.Unit == "") == (p.Cgroup == "") {
		return p, n.Errorf("give exactly one of unit and cgroup")
	}
	return p, nil
}

func parseUnitPattern(text string) (string, error) {
	switch {
	case text == "", strings.ContainsAny(text, "/ "), hasControl(text):
		return "", fmt.Errorf("%.80q is not a unit name or pattern, such as build@*.service", text)
	case !strings.ContainsAny(text, ".*?["):
		return "", fmt.Errorf("%.80q has no unit type; did you mean %.90q?", text, text+".service")
	}
	return text, checkPattern(text)
}

func parseCgroupPattern(text string) (string, error) {
	pattern, err := parseCgroup(text)
	if err != nil {
		return "", err
	}
	if pattern == "/" {
		return "", errors.New("the root cgroup is the whole host, and cannot be a pod")
	}
	return pattern, checkPattern(pattern)
}

func checkPattern(pattern string) error {
	if _, err := path.Match(pattern, ""); err != nil {
		return fmt.Errorf("%.80q: %w", pattern, err)
	}
	return nil
}

func parseCharge(text string) (string, error) {
	if !path.IsAbs(text) || hasControl(text) || len(text) > maxPath {
		return "", fmt.Errorf("%.80q is not an absolute path", text)
	}
	if strings.Contains(strings.NewReplacer("%n", "", "%i", "").Replace(text), "%") {
		return "", fmt.Errorf("%.80q has an unknown specifier; only %%n and %%i are replaced", text)
	}
	return path.Clean(text), nil
}

func (l *loader) showSystemdPods() []Setting {
	var rows []Setting
	for i, p := range l.SystemdPods {
		kind := "unit"
		if p.Unit == "" {
			kind = "cgroup"
		}
		value := fmt.Sprintf("%s=%s priority=%d gracePeriod=%s", kind, cmp.Or(p.Unit, p.Cgroup), p.Priority, p.GracePeriod)
		if p.Requests.Memory > 0 {
			value += " memory=" + quantity.Format(p.Requests.Memory)
		}
		if p.Requests.EphemeralStorage > 0 {
			value += " ephemeral-storage=" + quantity.Format(p.Requests.EphemeralStorage)
		}
		if len(p.Charge) > 0 {
			value += " charge=" + strings.Join(p.Charge, ",")
		}
		rows = append(rows, Setting{fmt.Sprintf("%s[%d]", fieldSystemdPods, i), value, l.given[fieldSystemdPods].origin})
	}
	return rows
}
