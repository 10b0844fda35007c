package config

import (
	"slices"

	"github.com/evictd/evictd/internal/sys/document"
)

// No real field of the kubelet's is this close to one that evictd reads.
const misspellingEdits = 2

// pickKubeletValues copies the fields that concern eviction out of a KubeletConfiguration.
func (l *loader) pickKubeletValues(root *document.Node, values map[string]*document.Node) error {
	var read, own []string
	for _, f := range l.fields {
		if f.kubelet {
			read = append(read, f.name)
		} else if !f.kubeletNamesake {
			own = append(own, f.name)
		}
	}
	for _, n := range root.Children {
		switch nearest, edits := document.Nearest(n.Key, read); {
		case n.Key == nearest:
			values[n.Key] = n
		case edits <= misspellingEdits:
			return n.Errorf("unknown field; did you mean %q?", nearest)
		case slices.Contains(own, n.Key):
			l.warnAt(n, "ignored in a %s; set it with a flag or in a drop-in of evictd's own kind", kubeletKind)
		}
	}
	return nil
}

func isZeroDuration(n *document.Node) bool {
	d, err := document.Parse(n, parseDuration)
	return err == nil && d == 0
}
