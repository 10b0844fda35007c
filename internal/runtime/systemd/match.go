package systemd

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/evictd/evictd/cgroups"
	"github.com/evictd/evictd/internal/runtime"
)

// vital names the units that no pattern can make a candidate: systemd's own, the network, logins and the runtimes.
var vital = []string{
	"init.scope", "evictd.service", "systemd-*.service", "dbus*.service",
	"ssh.service", "sshd.service", "ssh@*.service", "sshd@*.service", "dropbear.service",
	"NetworkManager.service", "networking.service", "ifup@*.service", "rescue.service", "emergency.service",
	"session-*.scope", "user@*.service", "getty@*.service", "serial-getty@*.service", "console-getty.service",
	"containerd.service", "docker.service", "podman.service", "crio.service", "cri-o.service",
	"kubelet.service", "k3s*.service", "rke2-*.service", "k0s*.service", "*kubepods*",
	"snap.docker.*.service", "snap.microk8s.*.service", "openrc.sshd", "openrc.docker", "openrc.containerd",
}

func isVital(cgroup string) bool {
	for element := range strings.SplitSeq(cgroup, "/") {
		if slices.ContainsFunc(vital, func(pattern string) bool { return matches(pattern, element) }) {
			return true
		}
	}
	return false
}

func matches(pattern, name string) bool {
	matched, _ := path.Match(escapeBackslashes(pattern), name) // A bad pattern matches nothing.
	return matched
}

// escapeBackslashes makes them literal, as in systemctl's patterns, since units have names such as a\x2db.service.
func escapeBackslashes(pattern string) string { return strings.ReplaceAll(pattern, `\`, `\\`) }

// match is a cgroup that a rule opts in.
type match struct {
	rule   runtime.SystemdPod
	cgroup string
	// unit is empty unless systemd owns the cgroup.
	unit string
}

func (m match) name() string { return cmp.Or(m.unit, path.Base(m.cgroup)) }

// charged returns the rule's directories for this pod.
func (m match) charged() []string {
	_, instance, _ := strings.Cut(strings.TrimSuffix(m.name(), path.Ext(m.unit)), "@")
	var directories []string
	for _, directory := range m.rule.Charge {
		// Without an instance the path would be that of every instance's parent.
		if instance != "" && instance != "." && instance != ".." || !strings.Contains(directory, "%i") {
			directories = append(directories, path.Clean(strings.NewReplacer("%n", m.name(), "%i", instance).Replace(directory)))
		}
	}
	return directories
}

// unitOf returns the name of the service or scope whose cgroup this is, or "".
func unitOf(cgroup string) string {
	if suffix := path.Ext(cgroup); suffix != ".service" && suffix != ".scope" {
		return ""
	}
	if parent := path.Dir(cgroup); parent != "/" && path.Ext(parent) != ".slice" {
		return "" // It belongs to a user's or a container's own systemd.
	}
	// systemd's cg_escape puts "_" before a name that could be taken for a kernel file.
	return strings.TrimPrefix(path.Base(cgroup), "_")
}

// findMatches goes by the cgroup tree, which answers even when systemd does not.
// The first rule to match a cgroup applies, and a pod is never inside another.
func findMatches(hierarchy cgroups.Hierarchy, rules []runtime.SystemdPod, booted bool, skip string) []match {
	var units []string
	if booted && slices.ContainsFunc(rules, func(r runtime.SystemdPod) bool { return r.Unit != "" }) {
		units = unitsBeneath(hierarchy, "/", skip)
	}
	found := map[string]match{}
	for _, rule := range rules {
		candidates := units
		if rule.Unit == "" {
			candidates = hierarchy.Glob(escapeBackslashes(rule.Cgroup))
		}
		for _, cgroup := range candidates {
			m := match{rule: rule, cgroup: cgroup}
			if booted {
				m.unit = unitOf(cgroup)
			}
			_, taken := found[cgroup]
			// A slice is a group of pods, not one, and may come to hold anything.
			holdsOthers := path.Ext(cgroup) == ".slice" || strings.HasPrefix(skip+"/", strings.TrimSuffix(cgroup, "/")+"/")
			if !taken && !holdsOthers && !strings.HasPrefix(cgroup, skip+"/") && (rule.Unit == "" || matches(rule.Unit, m.unit)) {
				found[cgroup] = m
			}
		}
	}

	var outermost []match
	for cgroup, m := range found {
		inside := false
		for parent := path.Dir(cgroup); parent != "/" && !inside; parent = path.Dir(parent) {
			_, inside = found[parent]
		}
		if !inside {
			outermost = append(outermost, m)
		}
	}
	return outermost
}

func unitsBeneath(hierarchy cgroups.Hierarchy, slice, skip string) (units []string) {
	for _, child := range hierarchy.Children(slice) {
		switch {
		case child == skip:
		case path.Ext(child) == ".slice":
			units = append(units, unitsBeneath(hierarchy, child, skip)...)
		case unitOf(child) != "":
			units = append(units, child)
		}
	}
	return units
}
