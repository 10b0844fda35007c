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
	"time"
	"unicode"
	"unicode/utf16"

	"github.com/spf13/cobra"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/sys/draw"
	"github.com/evictd/evictd/internal/sys/plaintext"
	"github.com/evictd/evictd/internal/sys/quantity"
	"github.com/evictd/evictd/stats"
)

// output is a command's standard output, and the value of its -o.
type output struct {
	cmd    *cobra.Command
	format string
}

func addOutputFlag(cmd *cobra.Command) *output {
	o := &output{cmd, "text"}
	cmd.Flags().VarP(o, "output", "o", "text or json")
	return o
}

func (o *output) String() string { return o.format }
func (*output) Type() string     { return "format" }

func (o *output) Set(text string) error {
	if text != "text" && text != "json" {
		return errors.New("it must be text or json")
	}
	o.format = text
	return nil
}

// progress returns the writer of what happens before the report, which JSON leaves out.
func (o *output) progress() *progress {
	if o.format == "json" {
		return &progress{out: io.Discard}
	}
	return &progress{out: o.cmd.OutOrStdout()}
}

// print writes the report as JSON, or else the page that text fills, if there is one.
func (o *output) print(report any, text func(*draw.Page)) error {
	if o.format == "json" {
		return printJSON(o.cmd.OutOrStdout(), report)
	} else if text == nil {
		return nil
	}
	return printPage(o.cmd.OutOrStdout(), text)
}

// withReport completes a command that gets one report and prints it.
func withReport[T any](cmd *cobra.Command, text func(*draw.Page, T), get func(args []string) (T, error)) *cobra.Command {
	output := addOutputFlag(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		report, err := get(args)
		if err != nil {
			return err
		}
		return output.print(report, func(page *draw.Page) { text(page, report) })
	}
	return cmd
}

func printPage(out io.Writer, fill func(*draw.Page)) error {
	page := draw.For(out)
	fill(page)
	_, err := io.WriteString(out, page.String())
	return err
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
		if unicode.IsGraphic(r) || r == '\n' { // Within a string, JSON has escaped a newline.
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.String()
}

// figure spells an amount of a resource for people.
func figure(resource eviction.Resource, amount *int64) string {
	switch {
	case amount == nil:
		return "unknown"
	case resource.Unit() == eviction.Count:
		return strconv.FormatInt(*amount, 10)
	}
	return quantity.Rounded(*amount)
}

// level spells how much of a signal is available.
func level(signal eviction.Signal, available *int64) string {
	if signal.Unit() == eviction.TimeShare && available != nil {
		return fmt.Sprintf("%.1f%% stalled", 100-float64(*available)*100/stats.StallScale)
	}
	return figure(signal.Resource(), available)
}

func lapse(d time.Duration) string { return plaintext.Lapse(d) }

func duration(seconds float64) time.Duration { return time.Duration(seconds * float64(time.Second)) }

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
