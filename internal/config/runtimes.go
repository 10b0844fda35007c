package config

import (
	"errors"
	"strings"

	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/runtime/registry"
)

// runtimesThat returns the names of the registered runtimes that match.
func runtimesThat(match func(runtime.Descriptor) bool) (names []string) {
	for _, d := range registry.All {
		if match(d) {
			names = append(names, d.Name)
		}
	}
	return names
}

func (l *loader) checkRuntimes() error {
	if len(l.Runtimes) == 0 {
		return errors.New("no runtime is named; use --dry-run to watch without evicting")
	}
	return nil
}

// onlyOrchestrated reports whether every pod has a control plane to apply limits to it.
func (s *Settings) onlyOrchestrated() bool {
	return len(s.Runtimes) > 0 && !s.Uses(runtimesThat(func(d runtime.Descriptor) bool { return !d.Orchestrated })...)
}

// warnOfUnusedSettings names the settings that none of the runtimes in use reads.
func (l *loader) warnOfUnusedSettings() {
	orchestrated := l.Uses(runtimesThat(func(d runtime.Descriptor) bool { return d.Orchestrated })...)
	for _, f := range l.fields {
		if f.readBy == nil || l.Uses(f.readBy...) || f.isDefault() {
			continue
		}
		// A generated file spells out the defaults, and the kubelet's own is not written for evictd.
		spellsDefault := f.show != nil && f.show() == f.initial || f.node.Text != "" && f.node.Text == f.initial
		switch {
		case spellsDefault, l.kubelet && f.kubelet && f.origin != originFlag:
		case orchestrated && f.periodicGC:
			l.warnAt(f.node, "has no effect, as periodic collection is left to the kubelet")
		default:
			l.warnAt(f.node, "has no effect without --runtime=%s", strings.Join(f.readBy, " or "))
		}
	}
}
