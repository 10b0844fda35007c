package cli

import (
	"math"
	"strings"
	"testing"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/sys/draw"
)

func TestPrintableDisarmsControlCharacters(t *testing.T) {
	for text, want := range map[string]string{
		`naïve "pod" 'a'`: `naïve "pod" 'a'`,
		"\x1b[2J":         `\x1b[2J`,
		"a\tb\nc\r":       `a\tb\nc\r`,
		"\u202egnp.exe":   `\u202egnp.exe`,
		"\x9b":            "\ufffd",
	} {
		if got := draw.Printable(text); got != want {
			t.Errorf("draw.Printable(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestFigure(t *testing.T) {
	for _, c := range []struct {
		resource eviction.Resource
		amount   *int64
		want     string
	}{
		{eviction.Memory, nil, "unknown"},
		{eviction.Memory, new(int64(0)), "0"},
		{eviction.Memory, new(int64(1023)), "1023"},
		{eviction.Memory, new(int64(1536)), "1.5Ki"},
		{eviction.Storage, new(int64(500 << 20)), "500Mi"},
		{eviction.Storage, new(int64(1<<30 - 1)), "1Gi"},
		{eviction.Storage, new(int64(math.MaxInt64)), "8Ei"},
		{eviction.Inodes, new(int64(2048)), "2048"},
		{eviction.PIDs, new(int64(2048)), "2048"},
	} {
		if got := figure(c.resource, c.amount); got != c.want {
			t.Errorf("%s: got %s, want %s", c.resource, got, c.want)
		}
	}
}

func TestJSONStaysTextOnATerminal(t *testing.T) {
	var out strings.Builder
	if err := printJSON(&out, []string{"a\u009b31m\u202e\n\x7fé"}); err != nil {
		t.Fatal(err)
	}
	if want := "[\n  " + `"a\u009b31m\u202e\n\u007fé"` + "\n]\n"; out.String() != want {
		t.Errorf("got %q, want %q", out.String(), want)
	}
}
