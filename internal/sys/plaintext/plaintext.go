// Package plaintext words things for any terminal. It imports little, as "evictd run" needs it early.
package plaintext

import (
	"strconv"
	"time"
	"unicode/utf8"
)

// Printable keeps users' text from acting on a terminal.
func Printable(text string) string {
	out := make([]byte, 0, len(text))
	for _, r := range text {
		if strconv.IsGraphic(r) {
			out = utf8.AppendRune(out, r)
		} else {
			quoted := strconv.QuoteRune(r)
			out = append(out, quoted[1:len(quoted)-1]...)
		}
	}
	return string(out)
}

// Lapse spells a duration to the precision that people care for.
func Lapse(d time.Duration) string {
	switch d = max(d, 0).Round(time.Second); {
	case d >= 48*time.Hour:
		return strconv.Itoa(int(d/(24*time.Hour))) + "d"
	case d >= time.Hour:
		return strconv.Itoa(int(d/time.Hour)) + "h" + strconv.Itoa(int(d%time.Hour/time.Minute)) + "m"
	default:
		return d.String()
	}
}
