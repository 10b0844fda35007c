package draw

import (
	"strings"
	"testing"
	"unicode"
)

func FuzzTextIsEscapedAndFits(f *testing.F) {
	f.Add("a\x1b[2J\u202e 日本語 e\u0301\xff  b", uint8(3), uint8(2))
	f.Fuzz(func(t *testing.T, text string, columns, indent uint8) {
		printable := Printable(text)
		if strings.ContainsFunc(printable, func(r rune) bool { return !unicode.IsGraphic(r) }) || Printable(printable) != printable {
			t.Fatalf("%q is escaped as %q", text, printable)
		}
		page := &Page{Width: 4 + int(columns)}
		page.Wrap(int(indent), Red.Of(text))
		if spaces := strings.NewReplacer(" ", "", "\n", ""); spaces.Replace(page.String()) != spaces.Replace(printable) {
			t.Errorf("wrapping %q gives %q", printable, page)
		}
		table := Table{Headings: []string{"A", "B", "C"}}
		table.Add(Plain.Of(text), Plain.Of("b"), Plain.Of(text))
		page.Table(int(indent), table)
		page.Grid(table)
		for _, line := range page.lines {
			if line.Width() > page.Width {
				t.Errorf("%q is over %d columns", line.render(false), page.Width)
			}
		}
	})
}
