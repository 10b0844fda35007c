package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/evictd/evictd/internal/admit"
	"github.com/evictd/evictd/internal/sys/draw"
)

const eraseLine = "\r\x1b[K"

// progress prints a line for each event. On a terminal it keeps a live one beneath them.
type progress struct {
	out   io.Writer
	began time.Time
	live  string
}

func newProgress(out io.Writer) *progress { return &progress{out: out, began: time.Now()} }

// columns is 0 for anything but a terminal that can erase a line.
func (p *progress) columns() int {
	if file, ok := p.out.(*os.File); ok && os.Getenv("TERM") != "dumb" {
		if size, err := unix.IoctlGetWinsize(int(file.Fd()), unix.TIOCGWINSZ); err == nil {
			return int(cmp.Or(size.Col, 80))
		}
	}
	return 0
}

func (p *progress) event(line string) {
	p.clear()
	say(p.out, "%s", line)
}

func (p *progress) show(evicted int, remaining []admit.PodNote) {
	columns := p.columns()
	if columns == 0 || len(remaining) == 0 {
		p.clear()
		return
	}
	names := make([]string, len(remaining))
	for i, note := range remaining {
		names[i] = note.String()
	}
	line := draw.Printable(fmt.Sprintf("%d of %d gone after %s; waiting for %s",
		evicted, evicted+len(remaining), time.Since(p.began).Truncate(time.Second), strings.Join(names, ", ")))
	// A line that wraps cannot be erased. No character takes more columns than bytes.
	if line = strings.ToValidUTF8(line[:min(len(line), columns-1)], ""); line != p.live {
		p.live = line
		_, _ = fmt.Fprint(p.out, eraseLine, line)
	}
}

func (p *progress) clear() {
	if p.live != "" {
		p.live = ""
		_, _ = fmt.Fprint(p.out, eraseLine)
	}
}
