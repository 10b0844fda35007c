package config

import (
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/sys/document"
)

const defaultUnitGrace = 30 * time.Second

func parseSystemdPod(n *document.Node) (runtime.SystemdPod, error) {
	p := runtime.SystemdPod{GracePeriod: defaultUnitGrace}
	err := decode(n, "field",
		key{name: "unit", store: scalar(&p.Unit, parseUnitPattern)},
		key{name: "cgroup", store: scalar(&p.Cgroup, parseCgroupPattern)},
		key{name: "priority", store: scalar(&p.Priority, parseInt)},
		key{name: "requests", store: nested(&p.Requests, parseResources)},
		key{name: "gracePeriod", store: scalar(&p.GracePeriod, parseDuration)},
		key{name: "charge", store: listOf(&p.Charge, parseCharge)})
	if err == nil && (p.Unit == "") == (p.Cgroup == "") {
		err = n.Errorf("give exactly one of unit and cgroup")
	}
	return p, err
}

func parseUnitPattern(text string) (string, error) {
	switch {
	case text == "", strings.ContainsAny(text, "/ "), hasControl(text):
		return "", fmt.Errorf("%.80q is not a unit name or pattern, such as build@*.service", text)
	case !strings.ContainsAny(text, ".*?["):
		return "", fmt.Errorf("%.80q has no unit type; did you mean %.90q?", text, text+".service")
	}
	return parsePattern(text)
}

func parseCgroupPattern(text string) (string, error) {
	pattern, err := parseCgroup(text)
	if err != nil {
		return "", err
	}
	if pattern == "/" {
		return "", errors.New("the root cgroup is the whole host, and cannot be a pod")
	}
	return parsePattern(pattern)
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

func showSystemdPod(p runtime.SystemdPod) (_, value string) {
	if value = "unit=" + p.Unit; p.Unit == "" {
		value = "cgroup=" + p.Cgroup
	}
	value += fmt.Sprintf(" priority=%d gracePeriod=%s%s", p.Priority, p.GracePeriod, showResources("", p.Requests))
	if len(p.Charge) > 0 {
		value += " charge=" + strings.Join(p.Charge, ",")
	}
	return "", value
}
