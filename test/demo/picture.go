package main

import (
	"cmp"
	"fmt"
	"html"
	"regexp"
	"strings"
	"unicode/utf8"
)

// The terminal's size in characters, and a character's and the margin's in pixels.
const (
	columns               = 100
	cellWidth, cellHeight = 8, 18
	margin                = 16
)

var (
	// piece is a change of style, a run of one of a bar's characters, or a word.
	piece   = regexp.MustCompile(`\x1b\[0;?(\d*)m|█+|░+|[│┃]|[^\x1b█░│┃ ]+| +`)
	colours = map[string]string{"1": "#ffffff", "2": "#8b949e", "31": "#ff7b72", "32": "#56d364", "33": "#e3b341", "36": "#56d4dd"}
)

// picture draws a terminal's output as SVG. Bars are shapes, and each word has its own
// place, so that it looks the same in any font.
func picture(output string) string {
	var body strings.Builder
	lines := strings.Split(strings.TrimSpace(strings.ReplaceAll(output, "\r", "")), "\n")
	for row, line := range lines {
		x, y, style := margin, margin+row*cellHeight, ""
		for _, match := range piece.FindAllStringSubmatch(line, -1) {
			width, colour := utf8.RuneCountInString(match[0])*cellWidth, cmp.Or(colours[style], "#d0d7de")
			box := func(x, width, inset int, fill string) {
				fmt.Fprintf(&body, `<rect x="%d" y="%d" width="%d" height="%d" fill="%s"/>`, x, y+inset, width, cellHeight-2*inset, fill)
			}
			switch first, _ := utf8.DecodeRuneInString(match[0]); first {
			case '\x1b':
				style, width = match[1], 0
			case ' ':
			case '█':
				box(x, width, 3, colour)
			case '░':
				box(x, width, 3, "#30363d")
			case '│':
				box(x+3, 2, 0, colour)
			case '┃':
				box(x+2, 4, 0, colour)
			default:
				weight := map[string]string{"1": ` font-weight="bold"`}[style]
				fmt.Fprintf(&body, `<text x="%d" y="%d" textLength="%d" fill="%s"%s>%s</text>`, x, y+13, width, colour, weight, html.EscapeString(match[0]))
			}
			x += width
		}
		body.WriteString("\n")
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[2]d" viewBox="0 0 %[1]d %[2]d" font-family="DejaVu Sans Mono,Menlo,Consolas,monospace" font-size="13.3">
<title>evictd status on a node under disk pressure</title>
<rect width="100%%" height="100%%" rx="8" fill="#0d1117"/>
%[3]s</svg>
`, columns*cellWidth+2*margin, len(lines)*cellHeight+2*margin, body.String())
}
