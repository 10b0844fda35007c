package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/evictd/evictd/internal/sys/document"
)

// store parses values into a variable, and prints what is in effect.
type store struct {
	target any // a pointer to the variable
	syntax syntax
	set    func(*document.Node) error
	// show prints a single value, and rows a collection. The maps by signal have
	// neither, as they are shown by threshold.
	show func() string
	rows func(*field) []Setting
	// choices, if set, are all the values that it takes.
	choices []string
}

func (s store) isBySignal() bool { return s.show == nil && s.rows == nil }

// nested stores what parse makes of a node of any shape.
func nested[T any](target *T, parse func(*document.Node) (T, error)) store {
	return store{target: target, set: func(n *document.Node) (err error) {
		*target, err = parse(n)
		return err
	}}
}

func formatted[T any](target *T, parse func(string) (T, error), format func(T) string) store {
	s := nested(target, func(n *document.Node) (T, error) { return document.Parse(n, parse) })
	s.show = func() string { return format(*target) }
	return s
}

func scalar[T any](target *T, parse func(string) (T, error)) store {
	return formatted(target, parse, func(value T) string { return fmt.Sprint(value) })
}

func choice(target *string, choices ...string) store {
	s := scalar(target, oneOf(choices...))
	s.choices = choices
	return s
}

func toggle(target *bool) store {
	s := scalar(target, document.Bool)
	s.syntax = boolean
	return s
}

func listOf[T ~string](target *[]T, parse func(string) (T, error)) store {
	s := nested(target, func(n *document.Node) ([]T, error) { return parseList(n, parse) })
	s.syntax, s.show = list, func() string { return document.Join(*target, ",") }
	return s
}

// parseList reads a list, or its items joined by commas, and drops repeats.
func parseList[T comparable](n *document.Node, parse func(string) (T, error)) (values []T, err error) {
	items := n.Children
	if n.Kind == document.Scalar {
		for _, text := range splitList(n.Text) {
			item := *n
			item.Text = text
			items = append(items, &item)
		}
	} else if err := n.Expect(document.List); err != nil {
		return nil, err
	}
	seen := map[T]bool{}
	for _, item := range items {
		value, err := document.Parse(item, parse)
		if err != nil {
			return nil, err
		}
		if !seen[value] {
			seen[value], values = true, append(values, value)
		}
	}
	return values, nil
}

func splitList(text string) (items []string) {
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

// records stores a list of maps, such as the hooks. A record is shown under the suffix that
// show returns, or else under its index.
func records[T any](target *[]T, parse func(*document.Node) (T, error), show func(T) (suffix, value string)) store {
	set := func(n *document.Node) error {
		if err := n.Expect(document.List); err != nil {
			return err
		}
		*target = nil
		for _, item := range n.Children {
			record, err := parse(item)
			if err != nil {
				return err
			}
			*target = append(*target, record)
		}
		return nil
	}
	return store{target: target, set: set, rows: func(f *field) (rows []Setting) {
		for i, record := range *target {
			suffix, value := show(record)
			rows = append(rows, Setting{f.name + cmp.Or(suffix, fmt.Sprintf("[%d]", i)), value, f.origin})
		}
		return rows
	}}
}

// atMost bounds the length of a list. The format of its error takes the length and the limit.
func (s store) atMost(limit int, format string) store {
	set := s.set
	s.set = func(n *document.Node) error {
		if n.Kind == document.List && len(n.Children) > limit {
			return n.Errorf(format, len(n.Children), limit)
		}
		return set(n)
	}
	return s
}

// key is one that a record may have. Null is the same as leaving it out, unless notNull is set.
type key struct {
	name    string
	store   store
	notNull bool
}

// decode stores the values of a map, and fails if it has other keys. Its error calls a key by the noun.
func decode(n *document.Node, noun string, keys ...key) error {
	var names []string
	for _, k := range keys {
		names = append(names, k.name)
	}
	if err := n.ExpectKeys(noun, names); err != nil {
		return err
	}
	for _, child := range n.Children {
		if k := keys[slices.Index(names, child.Key)]; child.Kind != document.Null || k.notNull {
			if err := k.store.set(child); err != nil {
				return err
			}
		}
	}
	return nil
}
