package proposal

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/evictd/evictd/internal/sys/document"
	"github.com/evictd/evictd/internal/sys/draw"
)

// file is the settings as they are being put together. Each field starts from the operator's choice, if there is one.
type file struct {
	chosen   *document.Node
	sections []*section
}

// section is a field and the comment above it. It may lack either.
type section struct {
	field    string
	comments []string
	value    *yaml.Node
}

// section adds one at the end, unless the field has one.
func (f *file) section(field string) *section {
	if i := slices.IndexFunc(f.sections, func(s *section) bool { return s.field == field }); i >= 0 {
		return f.sections[i]
	}
	s := &section{field: field}
	if chosen := f.chosen.Get(field); chosen.Kind != document.Null {
		s.value = nodeOf(chosen)
	}
	f.sections = append(f.sections, s)
	return s
}

// set gives a field a value, unless one was chosen.
func (f *file) set(field string, value *yaml.Node, comments ...string) *section {
	s := f.section(field)
	if s.value == nil {
		s.value = value
	}
	s.comments = append(s.comments, comments...)
	return s
}

func (s *section) explain(format string, args ...any) {
	s.comments = append(s.comments, fmt.Sprintf(format, args...))
}

// addEntry adds to a map, unless the key was chosen.
func (s *section) addEntry(key, text, remark string) {
	if s.value == nil {
		s.value = &yaml.Node{Kind: yaml.MappingNode}
	}
	for entry := range slices.Chunk(s.value.Content, 2) {
		if entry[0].Value == key {
			return
		}
	}
	value := textOf(text)
	value.LineComment = comment(remark)
	s.value.Content = append(s.value.Content, textOf(key), value)
}

// addRecord adds to a list a map of one line.
func (s *section) addRecord(remark string, keysAndValues ...string) {
	if s.value == nil {
		s.value = &yaml.Node{Kind: yaml.SequenceNode}
	}
	record := listOf(keysAndValues...)
	record.Kind, record.LineComment = yaml.MappingNode, comment(remark)
	s.value.Style, s.value.Content = 0, append(s.value.Content, record)
}

// render ends with the choices that nothing was proposed for.
func (f *file) render(title string) (string, error) {
	proposed := len(f.sections)
	for _, chosen := range f.chosen.Children {
		f.section(chosen.Key)
	}
	if len(f.sections) > proposed {
		f.sections[proposed].explain("As given to init.")
	}
	var text strings.Builder
	text.WriteString(comment(title) + "\napiVersion: evictd/v1\nkind: EvictdConfiguration\n")
	for _, s := range f.sections {
		if len(s.comments) > 0 {
			text.WriteString("\n")
		}
		for _, line := range s.comments {
			text.WriteString(comment(line) + "\n")
		}
		if s.value == nil {
			continue
		}
		encoder := yaml.NewEncoder(&text)
		encoder.SetIndent(2)
		if err := encoder.Encode(&yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{textOf(s.field), s.value}}); err != nil {
			return "", fmt.Errorf("write %s: %w", s.field, err)
		}
	}
	return text.String(), nil
}

// maxComment is in characters.
const maxComment = 400

// comment keeps text of any origin to one line, on which neither YAML nor a terminal acts.
func comment(text string) string {
	if text == "" {
		return ""
	}
	return fmt.Sprintf("# %.*s", maxComment, draw.Printable(text))
}

var needsNoQuotes = regexp.MustCompile(`^(true|false|-?\d+)$`)

func textOf(text string) *yaml.Node {
	if needsNoQuotes.MatchString(text) {
		return &yaml.Node{Kind: yaml.ScalarNode, Value: text}
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
}

func listOf(texts ...string) *yaml.Node {
	list := &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle}
	for _, text := range texts {
		list.Content = append(list.Content, textOf(text))
	}
	return list
}

// nodeOf puts a list of single values on one line.
func nodeOf(from *document.Node) *yaml.Node {
	n := listOf()
	switch from.Kind {
	case document.Null:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: "null"}
	case document.Scalar:
		return textOf(from.Text)
	case document.Map:
		n.Kind, n.Style = yaml.MappingNode, 0
	case document.List:
	}
	for _, child := range from.Children {
		if from.Kind == document.Map {
			n.Content = append(n.Content, textOf(child.Key))
		} else if child.Kind != document.Scalar {
			n.Style = 0
		}
		n.Content = append(n.Content, nodeOf(child))
	}
	return n
}
