package kernelfile

import (
	"regexp"
	"strconv"
	"testing"
)

func FuzzFieldAndAfter(f *testing.F) {
	f.Add("anon_thp 1\nanon 4096\nsome avg10=0.00 total=12\n")
	f.Add("anon:\t 9223372036854775808 kB\ntotal=\n")
	field, after := regexp.MustCompile(`(?m)^anon[ :][: \t]*([0-9]*)`), regexp.MustCompile(`total=([0-9]*)`)
	f.Fuzz(func(t *testing.T, text string) {
		agree := func(pattern *regexp.Regexp, got int64, ok bool) {
			digits := ""
			if match := pattern.FindStringSubmatch(text); match != nil {
				digits = match[1]
			}
			// Out of range, ParseInt also gives the largest int64.
			if want, _ := strconv.ParseInt(digits, 10, 64); got != want || ok != (digits != "") {
				t.Errorf("got %d, %t; %s finds %q", got, ok, pattern, digits)
			}
		}
		got, ok := Field([]byte(text), "anon")
		agree(field, got, ok)
		got, ok = After([]byte(text), "total=")
		agree(after, got, ok)
	})
}
