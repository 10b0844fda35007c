package config

import (
	"cmp"
	"slices"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/sys/document"
)

// findMisplaced names the first threshold among the nodes that is not in a field of the settings. Most
// of a kubelet's file is ignored, so a wrong indentation would pass in silence.
func (l *loader) findMisplaced(nodes []*document.Node, settings *document.Node) error {
	for _, n := range nodes {
		unread := n.Children
		if n == settings {
			unread = slices.DeleteFunc(slices.Clone(unread), l.isField)
		}
		if err := cmp.Or(l.checkUnread(n), l.findMisplaced(unread, settings)); err != nil {
			return err
		}
	}
	return nil
}

func (l *loader) isField(n *document.Node) bool {
	return slices.ContainsFunc(l.fields, func(f *field) bool { return f.name == n.Key })
}

// checkUnread fails if a node that nothing reads is meant to set a threshold.
func (l *loader) checkUnread(n *document.Node) error {
	if slices.Contains(builtInSignals, eviction.Signal(n.Key)) {
		return n.Errorf("this threshold is misplaced, and would be ignored; indent it beneath evictionHard, or the field that it belongs to")
	}
	for _, f := range l.fields {
		switch {
		case !f.kubelet || !f.isBySignal():
		case n.Key == f.name:
			return n.Errorf("this field is misplaced, and would be ignored; it belongs at the top level of the settings, so check its indentation")
		// kubeadm's kubeletExtraArgs are a map, and from v1beta4 a list of names and values.
		case n.Key == f.flag, n.Key == "name" && n.Text == f.flag:
			return n.Errorf("the flag --%s is not read from here; set %s in the settings instead", f.flag, f.name)
		}
	}
	return nil
}
