// Package draw lays out text for a terminal of any width, or for a pipe. Whatever string it
// is given stays text.
package draw

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/width"

	"github.com/evictd/evictd/internal/sys/plaintext"
)

// Style is the parameter of an SGR sequence.
type Style string

// The styles.
const (
	Plain  Style = ""
	Bold   Style = "1"
	Dim    Style = "2"
	Red    Style = "31"
	Green  Style = "32"
	Yellow Style = "33"
	Cyan   Style = "36"
)

// Text is one line of printable characters.
type Text []glyph

type glyph struct {
	char  rune
	style Style
}

// Of returns the string in this style.
func (s Style) Of(text string) (styled Text) {
	for _, char := range Printable(text) {
		styled = append(styled, glyph{char, s})
	}
	return styled
}

// Sprintf returns the formatted string in this style.
func (s Style) Sprintf(format string, args ...any) Text { return s.Of(fmt.Sprintf(format, args...)) }

// Printable keeps users' text from acting on a terminal.
func Printable(text string) string { return plaintext.Printable(text) }

// Join puts a separator between those texts that are not empty.
func Join(separator string, texts ...Text) (joined Text) {
	for _, text := range texts {
		if len(joined) > 0 && len(text) > 0 {
			joined = append(joined, Plain.Of(separator)...)
		}
		joined = append(joined, text...)
	}
	return joined
}

func (g glyph) width() int {
	switch kind := width.LookupRune(g.char).Kind(); {
	case unicode.In(g.char, unicode.Mn, unicode.Me):
		return 0
	case kind == width.EastAsianWide, kind == width.EastAsianFullwidth:
		return 2
	default:
		return 1
	}
}

// Width counts the columns that the text takes.
func (t Text) Width() (columns int) {
	for _, g := range t {
		columns += g.width()
	}
	return columns
}

// Pad adds spaces up to so many columns.
func (t Text) Pad(columns int) Text {
	return slices.Concat(t, Plain.Of(strings.Repeat(" ", max(columns-t.Width(), 0))))
}

// fitting counts the glyphs that fit in so many columns.
func (t Text) fitting(columns int) int {
	for i, g := range t {
		if columns -= g.width(); columns < 0 {
			return i
		}
	}
	return len(t)
}

// shorten cuts out the middle, as names tend to differ at their ends.
func (t Text) shorten(columns int) Text {
	if t.Width() <= columns {
		return t
	}
	head, tail := t[:t.fitting((columns-1)/2)], t
	for excess := t.Width() - max(columns-1-head.Width(), 0); excess > 0; tail = tail[1:] {
		excess -= tail[0].width()
	}
	return slices.Concat(head, Dim.Of("~"), tail)
}

func (t Text) render(colour bool) string {
	var out strings.Builder
	style := Plain
	for _, g := range t {
		if colour && g.style != style {
			style = g.style
			out.WriteString(strings.TrimSuffix("\x1b[0;"+string(style), ";") + "m")
		}
		out.WriteRune(g.char)
	}
	if style != Plain {
		out.WriteString("\x1b[0m")
	}
	return strings.TrimRight(out.String(), " ")
}
