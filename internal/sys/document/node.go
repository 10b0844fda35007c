package document

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Kind is the shape of a node.
type Kind int

// The shapes.
const (
	Null Kind = iota
	Scalar
	List
	Map
)

func (k Kind) String() string {
	return [...]string{"nothing", "a single value", "a list", "a map of key: value pairs"}[k]
}

// Node is a value in a document. Scalars stay text, as they were typed, so a
// quoted number and a bare one read the same.
type Node struct {
	// Source is the file or flag that holds the node.
	Source string
	// Key is the node's key in its map.
	Key      string
	Kind     Kind
	Text     string
	Children []*Node

	parent *Node
	line   int
	// literal means that the lines of Text follow line in the file, one for one.
	literal bool
	// budget is what is left of the expanded size, for the whole file and any documents within it.
	budget *int
}

// Add appends a scalar to a map or, with no key, to a list.
func (n *Node) Add(key, text string) *Node {
	child := &Node{Source: n.Source, Key: key, Kind: Scalar, Text: text, parent: n}
	n.Children = append(n.Children, child)
	return child
}

// Get returns the child with that key, or a Null node in its place.
func (n *Node) Get(key string) *Node {
	if i := slices.IndexFunc(n.Children, func(child *Node) bool { return child.Key == key }); i >= 0 {
		return n.Children[i]
	}
	return &Node{Source: n.Source, Key: key, parent: n, line: n.line}
}

// Expect fails unless the node has that shape.
func (n *Node) Expect(kind Kind) error {
	switch n.Kind {
	case kind:
		return nil
	case Scalar:
		return n.Errorf("expected %s, found %.80q", kind, n.Text)
	default:
		return n.Errorf("expected %s, found %s", kind, n.Kind)
	}
}

// ExpectKeys fails unless the node is a map with no keys but those. Its error calls a key by the noun.
func (n *Node) ExpectKeys(noun string, known []string) error {
	for _, child := range n.Children {
		if n.Kind == Map && !slices.Contains(known, child.Key) {
			return child.Errorf("unknown %s; %s", noun, Suggest(child.Key, known))
		}
	}
	return n.Expect(Map)
}

// Errorf returns an error that begins with the node's source, line and field.
func (n *Node) Errorf(format string, args ...any) error { return n.Wrap(fmt.Errorf(format, args...)) }

// Wrap puts the node's source, line and field before an error. Nil stays nil.
func (n *Node) Wrap(err error) error {
	if err == nil {
		return nil
	}
	source := n.Source
	if n.line > 0 {
		source += fmt.Sprintf(":%d", n.line)
	}
	for _, place := range []string{strings.TrimPrefix(n.path(), "."), source} {
		if place != "" {
			err = fmt.Errorf("%s: %w", place, err)
		}
	}
	return err
}

var plainKey = regexp.MustCompile(`^[\w-]{1,80}$`)

func (n *Node) path() string {
	switch {
	case n.parent == nil:
		return ""
	case n.parent.Kind == List:
		return fmt.Sprintf("%s[%d]", n.parent.path(), slices.Index(n.parent.Children, n))
	case plainKey.MatchString(n.Key):
		return n.parent.path() + "." + n.Key
	case n.parent.parent == nil:
		return fmt.Sprintf("%.80q", n.Key)
	default:
		return fmt.Sprintf("%s[%.80q]", n.parent.path(), n.Key)
	}
}

// Parse converts a scalar, and places any error at the node.
func Parse[T any](n *Node, parse func(string) (T, error)) (value T, err error) {
	if err := n.Expect(Scalar); err != nil {
		return value, err
	}
	value, err = parse(strings.TrimSpace(n.Text))
	return value, n.Wrap(err)
}

// Bool parses a truth value as YAML 1.1, which Kubernetes reads, or a flag spells it.
func Bool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "on", "y", "t", "1":
		return true, nil
	case "false", "no", "off", "n", "f", "0":
		return false, nil
	}
	return false, fmt.Errorf("%.80q is neither true nor false", text)
}
