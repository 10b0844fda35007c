package contest

import (
	"fmt"
	"os"
	"strings"
)

// Markdown is a report in the making.
type Markdown struct{ strings.Builder }

// Row adds a row to the last table.
func (m *Markdown) Row(cells ...string) { fmt.Fprintf(m, "| %s |\n", strings.Join(cells, " | ")) }

// Header begins a table.
func (m *Markdown) Header(cells ...string) {
	if m.Len() > 0 {
		m.WriteString("\n")
	}
	m.Row(cells...)
	fmt.Fprintf(m, "|%s\n", strings.Repeat("---|", len(cells)))
}

// Publish replaces what a page has between the markers of a command, such as
// "<!-- make bench: begin -->" and its end. With no tables it leaves the page alone.
func Publish(path, command, tables string) error {
	page, err := os.ReadFile(path)
	if err != nil || tables == "" {
		return err
	}
	begin, end := "<!-- "+command+": begin -->\n", "<!-- "+command+": end -->\n"
	before, rest, _ := strings.Cut(string(page), begin)
	_, after, found := strings.Cut(rest, end)
	if !found {
		return fmt.Errorf("%s lacks %q or %q", path, begin, end)
	}
	return os.WriteFile(path, []byte(before+begin+"\n"+tables+"\n"+end+after), 0o644)
}
