package config

import (
	"slices"

	"github.com/evictd/evictd/internal/sys/document"
)

const (
	kubeletKind       = "KubeletConfiguration"
	kubeletAPIVersion = "kubelet.config.k8s.io/v1beta1"

	// No real field of the kubelet's is this close to one that evictd reads.
	misspellingEdits = 2
)

// kubeletDefaults replace evictd's under a KubeletConfiguration.
var kubeletDefaults = map[string]string{
	fieldAccounting:    "workingSet",
	fieldMaxPodGrace:   "0",
	fieldMergeDefaults: "false",
}

// kubeletValues picks the fields that concern eviction out of a KubeletConfiguration.
func (l *loader) kubeletValues(root *document.Node) (map[string]*document.Node, error) {
	var read, own []string
	for _, f := range l.fields {
		if f.kubelet {
			read = append(read, f.name)
		} else {
			own = append(own, f.name)
		}
	}
	values := map[string]*document.Node{}
	for _, n := range root.Children {
		switch nearest, edits := document.Nearest(n.Key, read); {
		case n.Key == nearest:
			values[n.Key] = n
		case edits <= misspellingEdits:
			return nil, n.Errorf("unknown field; did you mean %q?", nearest)
		case slices.Contains(own, n.Key) && n.Key != fieldMemcg: // The kubelet has one of that name, for its own use.
			l.warn("%v", n.Errorf("ignored in a %s; set it with a flag or in a drop-in of evictd's own kind", kubeletKind))
		}
	}
	return values, nil
}

// comesTooLate reports whether a drop-in tries to merge defaults that the main
// file has already kept or dropped.
func (l *loader) comesTooLate(f field, n *document.Node) bool {
	if f.name != fieldMergeDefaults || !l.layer.dropIn {
		return false
	}
	l.warn("%v", n.Errorf("has no effect in a drop-in; set it in the --config file"))
	return true
}

// meansDefault reports whether the value is a zero that the kubelet reads as unset.
func (l *loader) meansDefault(f field, n *document.Node) bool {
	if f.name != fieldTransitionPeriod && f.name != fieldMinImageAge || !l.layer.kubelet {
		return false
	}
	if d, err := document.Parse(n, parseDuration); err != nil || d != 0 {
		return false
	}
	l.warn("%v", n.Errorf("0s means the default of %s in a %s; use --%s=0s for zero", f.initial, kubeletKind, f.flag))
	return true
}
