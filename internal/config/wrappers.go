package config

import (
	"cmp"
	"slices"
	"strings"

	"github.com/evictd/evictd/internal/sys/document"
)

// wrapped is settings, wherever in a file they were found.
type wrapped struct {
	root *document.Node
	// kind is what the place implies, should the settings not name theirs.
	kind string
	// effective means that they are a running kubelet's, with its defaults applied.
	effective bool
	// embedded has the documents of the ConfigMap's entry that holds them.
	embedded []*document.Node
}

// findSettings returns the only settings among a file's documents.
func (l *loader) findSettings(documents []*document.Node) (wrapped, error) {
	found, err := unwrapAll(documents)
	switch {
	case err != nil:
		return wrapped{}, err
	case len(found) > 1:
		return wrapped{}, found[1].root.Errorf("a second document of settings begins here; give only one")
	case len(found) == 1:
		return found[0], l.checkWrapper(documents, found[0].root)
	case len(documents) > 1:
		return wrapped{}, documents[0].Errorf("none of the %d documents is a %s or an %s", len(documents), kubeletKind, ownKind)
	}
	kind := documents[0].Get("kind")
	if place, isWrapper := wrapperKinds[kind.Text]; isWrapper {
		return wrapped{}, cmp.Or(l.findMisplaced(documents, nil), kind.Errorf("this %s holds no settings; expected them in %s", kind.Text, place))
	}
	return wrapped{root: documents[0], kind: ownKind}, nil // The check of its kind says what is wrong.
}

// checkWrapper fails if a setting, such as dryRun, was added beside the wrapped ones.
func (l *loader) checkWrapper(documents []*document.Node, settings *document.Node) error {
	for _, n := range documents[0].Children {
		if len(documents) == 1 && documents[0] != settings && l.isField(n) {
			return n.Errorf("this field is outside the wrapped settings, and would be ignored")
		}
	}
	return nil
}

var wrapperKinds = map[string]string{
	"ConfigMap": "an entry of data, with the line \"kind: " + kubeletKind + "\"", "KubeletConfig": "spec.kubeletConfig", "List": "items",
}

func unwrapAll(documents []*document.Node) (found []wrapped, err error) {
	for _, n := range documents {
		more, err := unwrap(n)
		if err != nil {
			return nil, err
		}
		found = append(found, more...)
	}
	return found, nil
}

// unwrap goes by a wrapper's shape, since people add or change the kind to get a file accepted.
func unwrap(n *document.Node) ([]wrapped, error) {
	configz, openShift := n.Get("kubeletconfig"), n.Get("spec").Get("kubeletConfig")
	switch kind := n.Get("kind"); {
	case configz.Kind == document.Map:
		return []wrapped{{root: configz, kind: kubeletKind, effective: true}}, nil
	case openShift.Kind == document.Map:
		return []wrapped{{root: openShift, kind: kubeletKind}}, nil
	case n.Get("data").Kind == document.Map:
		return unwrapConfigMap(n.Get("data"))
	case n.Get("items").Kind == document.List:
		return unwrapAll(n.Get("items").Children)
	case kind.Kind == document.Null, namesSettings(kind.Text):
		return []wrapped{{root: n, kind: ownKind}}, nil
	}
	return nil, nil
}

func namesSettings(kind string) bool { return apiVersions[strings.TrimSpace(kind)] != "" }

// unwrapConfigMap takes the entries that name their kind, as the others may be any sort of file.
func unwrapConfigMap(data *document.Node) (found []wrapped, err error) {
	for _, entry := range data.Children {
		if !strings.Contains(entry.Text, kubeletKind) && !strings.Contains(entry.Text, ownKind) {
			continue
		}
		embedded, err := entry.Documents()
		if err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(embedded, func(n *document.Node) bool { return namesSettings(n.Get("kind").Text) }); i >= 0 {
			found = append(found, wrapped{root: embedded[i], embedded: embedded})
		}
	}
	return found, nil
}
