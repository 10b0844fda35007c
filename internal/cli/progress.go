package cli

import (
	"fmt"
	"io"

	"github.com/evictd/evictd/internal/sys/draw"
)

const eraseLine = "\r\x1b[K"

// progress prints a line for each event. On a terminal it keeps a live one beneath them.
// A failure to write is no reason to stop an eviction or a collection halfway.
type progress struct {
	out  io.Writer
	live string
}

func (p *progress) event(format string, args ...any) {
	p.show("")
	_, _ = fmt.Fprintln(p.out, draw.Printable(fmt.Sprintf(format, args...)))
}

// show replaces the live line. Empty text erases it.
func (p *progress) show(text string) {
	// A line that wraps cannot be erased.
	page := draw.For(p.out)
	page.Width--
	page.Clip(draw.Plain.Of(text))
	if line := page.Lines()[0]; line != p.live && draw.Interactive(p.out) {
		p.live = line
		_, _ = fmt.Fprint(p.out, eraseLine, line)
	}
}
