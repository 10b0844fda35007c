// Package document reads YAML or JSON documents into trees whose nodes know
// where they came from, so that every error can name its source and field.
package document

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"
)

// MaxSize is the size of the largest document, in bytes.
const MaxSize = 1 << 20

// Aliases multiply a document, so its expanded form has limits of its own.
const (
	maxExpandedSize = 4 * MaxSize
	nodeSize        = 32
	maxDepth        = 64
)

// Read parses the only document in r. With none, the result is a Null node.
func Read(source string, r io.Reader) (*Node, error) {
	all, err := ReadAll(source, r)
	switch {
	case err != nil:
		return nil, err
	case len(all) > 1:
		return nil, all[1].Errorf("a second document begins here; give only one")
	}
	return all[0], nil
}

// ReadAll parses the documents in r. With none, the result is one Null node.
func ReadAll(source string, r io.Reader) ([]*Node, error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxSize+1))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	if len(data) > MaxSize {
		return nil, fmt.Errorf("%s: larger than the limit of %d MiB", source, MaxSize>>20)
	}
	return (&Node{Source: source, Text: string(data), literal: true, budget: new(maxExpandedSize)}).Documents()
}

// Documents parses the text of a scalar that was read, such as a file in a ConfigMap. Errors give the lines and
// fields of the outer file.
func (n *Node) Documents() (all []*Node, err error) {
	e := expander{n}
	for decoder := yaml.NewDecoder(strings.NewReader(n.Text)); ; {
		root := &Node{Source: n.Source, Key: n.Key, parent: n.parent, line: n.line}
		var parsed yaml.Node
		switch err := decoder.Decode(&parsed); {
		case errors.Is(err, io.EOF) && len(all) == 0:
			return []*Node{root}, nil
		case errors.Is(err, io.EOF):
			return all, nil
		case err != nil:
			return nil, n.Errorf("not valid YAML or JSON: %w%s", err, likelyCause(n.Text))
		}
		content := parsed.Content[0]
		if content.ShortTag() == "!!null" {
			continue // a stray "---"
		}
		if len(all) > 0 {
			root.line = e.lineOf(content)
		}
		if err := e.fill(root, content, 0); err != nil {
			return nil, err
		}
		all = append(all, root)
	}
}

// likelyCause names common results of copy and paste, which the parser's errors do not explain.
func likelyCause(text string) string {
	for i, line := range strings.Split(text, "\n") {
		switch {
		case strings.HasPrefix(line, "```"):
			return fmt.Sprintf(" (line %d is a Markdown fence)", i+1)
		case strings.HasPrefix(strings.TrimLeft(line, " "), "\t"):
			return fmt.Sprintf(" (line %d is indented with a tab, and YAML needs spaces)", i+1)
		case strings.Contains(line, "\u00a0"):
			return fmt.Sprintf(" (line %d has a no-break space)", i+1)
		}
	}
	return ""
}

// expander copies the parser's tree, resolving aliases and merge keys. Decoding
// into Go values instead would lose line numbers and the spelling of numbers.
type expander struct {
	// text is the scalar that is being parsed.
	text *Node
}

func (e *expander) lineOf(n *yaml.Node) int {
	if e.text.literal {
		return e.text.line + n.Line
	}
	return e.text.line
}

func (e *expander) fill(n *Node, from *yaml.Node, depth int) error {
	n.budget = e.text.budget
	if *n.budget -= nodeSize + len(n.Key) + len(from.Value); *n.budget < 0 || depth > maxDepth {
		return fmt.Errorf("%s:%d: too large or too deeply nested once aliases are expanded", n.Source, e.lineOf(from))
	}
	switch {
	case from.Kind == yaml.AliasNode:
		return e.fill(n, from.Alias, depth+1)
	case from.Kind == yaml.MappingNode:
		n.Kind = Map
		return e.fillMap(n, from, depth)
	case from.Kind == yaml.SequenceNode:
		n.Kind = List
		for _, item := range from.Content {
			child := n.Add("", "")
			child.line = e.lineOf(item)
			if err := e.fill(child, item, depth+1); err != nil {
				return err
			}
		}
	case from.ShortTag() == "!!null":
		n.Kind = Null
	default:
		n.Kind, n.Text, n.literal = Scalar, from.Value, from.Style&yaml.LiteralStyle != 0
	}
	return nil
}

func (e *expander) fillMap(n *Node, from *yaml.Node, depth int) error {
	lines := map[string]int{}
	var merged []*Node
	for i := 0; i < len(from.Content); i += 2 {
		key := from.Content[i]
		if key.Kind != yaml.ScalarNode {
			return fmt.Errorf("%s:%d: a key must be plain text", n.Source, e.lineOf(key))
		}
		child := n.Add(key.Value, "")
		child.line = e.lineOf(key)
		if first, ok := lines[key.Value]; ok {
			return child.Errorf("duplicate key, first given on line %d", first)
		}
		lines[key.Value] = e.lineOf(key)
		if err := e.fill(child, from.Content[i+1], depth+1); err != nil {
			return err
		}
		if key.ShortTag() == "!!merge" {
			n.Children = n.Children[:len(n.Children)-1]
			if merged = []*Node{child}; child.Kind == List {
				merged = child.Children
			}
		}
	}
	for _, other := range merged {
		if err := other.Expect(Map); err != nil {
			return err
		}
		for _, child := range other.Children {
			if _, ok := lines[child.Key]; !ok {
				lines[child.Key], child.parent = child.line, n
				n.Children = append(n.Children, child)
			}
		}
	}
	return nil
}
