package draw

import (
	"cmp"
	"io"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/term"
)

// Unlimited is the width of a pipe, in which nothing is wrapped.
const Unlimited = math.MaxInt32

// Page collects lines.
type Page struct {
	Width   int
	Colour  bool
	Unicode bool
	lines   []Text
}

// For returns a blank page that suits the output and the environment.
func For(out io.Writer) *Page {
	locale := strings.ToLower(cmp.Or(os.Getenv("LC_ALL"), os.Getenv("LC_CTYPE"), os.Getenv("LANG")))
	page := &Page{Width: Unlimited, Unicode: strings.Contains(locale, "utf-8") || strings.Contains(locale, "utf8")}
	if file, ok := out.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		page.Colour = os.Getenv("NO_COLOR") == "" && Interactive(out)
		columns, _, _ := term.GetSize(int(file.Fd())) // A serial line has no size.
		page.Width = cmp.Or(columns, 80)
	} else if columns, err := strconv.ParseUint(os.Getenv("COLUMNS"), 10, 16); err == nil && columns > 0 {
		page.Width = int(columns)
	}
	return page
}

// Interactive reports whether the output is a terminal that can erase what it has shown.
func Interactive(out io.Writer) bool {
	file, ok := out.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

// Gap ends a paragraph, if there is one.
func (p *Page) Gap() {
	if len(p.lines) > 0 && len(p.lines[len(p.lines)-1]) > 0 {
		p.lines = append(p.lines, nil)
	}
}

// Whole adds a line that is never broken, such as a command to copy.
func (p *Page) Whole(text Text) { p.lines = append(p.lines, text) }

// Linef adds a plain line that is never broken.
func (p *Page) Linef(format string, args ...any) { p.Whole(Plain.Sprintf(format, args...)) }

// Clip adds one line, and drops what does not fit.
func (p *Page) Clip(text Text) { p.Whole(text[:text.fitting(p.Width)]) }

// Sayf wraps a plain sentence.
func (p *Page) Sayf(indent int, format string, args ...any) {
	p.Wrap(indent, Plain.Sprintf(format, args...))
}

// Wrap adds the text on as many lines as it takes, broken at spaces where it has any.
func (p *Page) Wrap(indent int, text Text) {
	indent = min(indent, p.Width/2)
	for {
		end := min(max(text.fitting(p.Width-indent), 1), len(text))
		for i := end; i > 0 && end < len(text); i-- {
			if text[i].char == ' ' {
				end = i
				break
			}
		}
		p.Whole(slices.Concat(Text{}.Pad(indent), text[:end]))
		for text = text[end:]; len(text) > 0 && text[0].char == ' '; {
			text = text[1:]
		}
		if len(text) == 0 {
			return
		}
	}
}

// Height counts the lines so far.
func (p *Page) Height() int { return len(p.lines) }

// Lines returns the page as it is to be written.
func (p *Page) Lines() []string {
	lines := make([]string, len(p.lines))
	for i, line := range p.lines {
		lines[i] = line.render(p.Colour)
	}
	return lines
}

func (p *Page) String() string { return strings.TrimRight(strings.Join(p.Lines(), "\n"), "\n") + "\n" }
