package document

import (
	"strconv"
	"strings"
	"testing"
)

// flow writes a tree in YAML's flow style, with aliases and merge keys resolved.
func flow(n *Node) string {
	var items []string
	for _, child := range n.Children {
		item := flow(child)
		if n.Kind == Map {
			item = "? " + strconv.QuoteToASCII(child.Key) + " : " + item
		}
		items = append(items, item)
	}
	switch n.Kind {
	case Scalar:
		return strconv.QuoteToASCII(n.Text)
	case List:
		return "[" + strings.Join(items, ", ") + "]"
	case Map:
		return "{" + strings.Join(items, ", ") + "}"
	default:
		return "null"
	}
}

// measure returns what a tree counts against the limits.
func measure(n *Node) (size, depth int) {
	size = nodeSize + len(n.Key) + len(n.Text)
	for _, child := range n.Children {
		childSize, childDepth := measure(child)
		size, depth = size+childSize, max(depth, childDepth+1)
	}
	return size, depth
}

func TestOwnKeysWinOverMergedOnes(t *testing.T) {
	root, err := Read("f", strings.NewReader("a: &a {x: 1, y: 010}\nb: {<<: *a, x: ~}"))
	if err != nil {
		t.Fatal(err)
	}
	if got, want := flow(root.Get("b")), `{? "x" : null, ? "y" : "010"}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

// An error names the source. A tree is within the limits, and reads back the same once written.
func FuzzRead(f *testing.F) {
	for _, seed := range []string{
		"", "a: 1\nb: [x, {c: ~}]", `{"a": [1.0, "\u00e9", null]}`, "a: &a {x: 1}\nb: {<<: [*a], y: 2}",
		"a: &a [*a]", "a: 1\na: 2", "---\n---\na: |\n  b\n", "? [a]\n: b", "a: !!binary eA==", "\xff\xfea\x00",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		root, err := Read("source", strings.NewReader(text))
		if err != nil {
			if !strings.HasPrefix(err.Error(), "source:") {
				t.Fatalf("the error does not name the source: %v", err)
			}
			return
		}
		if size, depth := measure(root); size > maxExpandedSize || depth > maxDepth {
			t.Fatalf("the tree has %d bytes and %d levels", size, depth)
		}
		written := flow(root)
		if len(written) > MaxSize {
			return
		}
		if again, err := Read("again", strings.NewReader(written)); err != nil {
			t.Fatalf("%s: %v", written, err)
		} else if flow(again) != written {
			t.Fatalf("%s reads back as %s", written, flow(again))
		}
	})
}
