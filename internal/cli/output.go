package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/sys/draw"
	"github.com/evictd/evictd/stats"
)

// outputFormat is the value of -o.
type outputFormat string

func addOutputFlag(cmd *cobra.Command) *outputFormat {
	format := new(outputFormat("text"))
	cmd.Flags().VarP(format, "output", "o", "text or json")
	return format
}

func (f *outputFormat) String() string { return string(*f) }
func (*outputFormat) Type() string     { return "format" }
func (f *outputFormat) isJSON() bool   { return *f == "json" }

func (f *outputFormat) Set(text string) error {
	if text != "text" && text != "json" {
		return errors.New("it must be text or json")
	}
	*f = outputFormat(text)
	return nil
}

func printJSON(w io.Writer, v any) error {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		return err
	}
	_, err := io.WriteString(w, printableJSON(text.Bytes()))
	return err
}

func warn(format string, args ...any) {
	fmt.Fprintln(os.Stderr, "evictd:", draw.Printable(fmt.Sprintf(format, args...)))
}

// printableJSON escapes what JSON allows in a string but a terminal would act on.
func printableJSON(text []byte) string {
	var out strings.Builder
	for _, r := range string(text) {
		if unicode.IsGraphic(r) || r == '\n' || r > 0xffff { // Within a string, JSON has escaped a newline.
			out.WriteRune(r)
		} else {
			fmt.Fprintf(&out, `\u%04x`, r)
		}
	}
	return out.String()
}

// table aligns the rows between one line without cells and the next.
type table struct{ *tabwriter.Writer }

func newTable(w io.Writer) table { return table{tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)} }

func (t table) row(cells ...any) {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		texts[i] = draw.Printable(fmt.Sprint(cell))
	}
	_, _ = fmt.Fprintln(t, strings.Join(texts, "\t")) // Flush reports a failure.
}

// figure spells an amount of a resource for people.
func figure(resource eviction.Resource, amount *int64) string {
	switch {
	case amount == nil:
		return "unknown"
	case resource.Unit() == eviction.Count || *amount < 1<<10:
		return strconv.FormatInt(*amount, 10)
	}
	scaled, unit := float64(*amount)/1024, 0
	// What would round up to 1024 belongs to the next unit.
	for ; scaled >= 1023.95; unit++ {
		scaled /= 1024
	}
	return strings.TrimSuffix(strconv.FormatFloat(scaled, 'f', 1, 64), ".0") + "KMGTPE"[unit:unit+1] + "i"
}

// level spells how much of a signal is available.
func level(signal eviction.Signal, available *int64) string {
	if signal.Unit() == eviction.TimeShare && available != nil {
		return fmt.Sprintf("%.1f%% stalled", 100-float64(*available)*100/stats.StallScale)
	}
	return figure(signal.Resource(), available)
}
