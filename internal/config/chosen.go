package config

import (
	"maps"
	"slices"
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/sys/document"
)

// LoadChosen is Load, and also returns as one document what the flags and files choose. A value in a file that only
// spells out the default, as the packaged file does, is no choice. Paths are absolute, so the document can go anywhere.
func (f *Flags) LoadChosen() (*Settings, *document.Node, error) {
	l, err := f.load()
	if err != nil {
		return nil, nil, err
	}
	defaults, chosen := newLoader(f.uid), &document.Node{Kind: document.Map}
	for i, field := range l.fields {
		if initial := defaults.fields[i]; field.initial != "" && field.origin != originFlag && defaults.reset(initial) == nil && initial.show() == field.show() {
			continue
		}
		if n := l.choiceOf(field); n != nil {
			n.Key, chosen.Children = field.name, append(chosen.Children, n)
		}
	}
	return new(l.Settings), chosen, nil
}

// choiceOf returns nil for a field that nothing has set.
func (l *loader) choiceOf(f *field) *document.Node {
	if f.isDefault() || f.origin == socketVariable || f.origin == originKubelet || f.target == &l.mergeDefaults {
		return nil
	}
	switch target := f.target.(type) {
	case *entries[eviction.Signal, eviction.Value]:
		if target == &l.hard {
			return mapOf(l.chosenHard(), formatFor)
		}
		return mapOf(*target, formatFor)
	case *entries[eviction.Signal, time.Duration]:
		return mapOf(*target, func(_ eviction.Signal, grace time.Duration) string { return grace.String() })
	case *entries[string, string]:
		return mapOf(*target, func(_, path string) string { return path })
	case *[]string:
		list := &document.Node{Kind: document.List}
		for _, item := range *target {
			list.Add("", item)
		}
		return list
	}
	if f.show != nil {
		return &document.Node{Kind: document.Scalar, Text: f.show()}
	}
	if f.target == &l.Hooks {
		for i, hook := range l.Hooks {
			if len(hook.Command) > 0 {
				f.node.Children[i].Get("command").Children[0].Text = hook.Command[0]
			}
		}
	}
	return f.node
}

// chosenHard turns off the defaults that have been dropped, since a file that leaves one out keeps it.
func (l *loader) chosenHard() entries[eviction.Signal, eviction.Value] {
	chosen := maps.Clone(l.hard)
	for signal, initial := range defaultHard() {
		if e, kept := l.hard[signal]; !kept {
			chosen[signal] = e
		} else if e.value == initial.value && e.origin != originFlag {
			delete(chosen, signal)
		}
	}
	return chosen
}

// mapOf returns nil for no entries.
func mapOf[K ~string, T any](from entries[K, T], format func(K, T) string) *document.Node {
	from = maps.Clone(from)
	maps.DeleteFunc(from, func(_ K, e entry[T]) bool { return e.origin == originLead })
	if len(from) == 0 {
		return nil
	}
	n := &document.Node{Kind: document.Map}
	for _, key := range slices.Sorted(maps.Keys(from)) {
		text := format(key, from[key].value)
		if any(from[key].value) == any(eviction.Value{}) {
			text = "0%"
		}
		n.Add(string(key), text)
	}
	return n
}
