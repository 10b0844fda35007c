package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/sys/draw"
	"github.com/evictd/evictd/internal/usage"
	"github.com/evictd/evictd/internal/usage/owners"
)

const (
	// duRows is how many rows are printed for their size. One that grows is printed too.
	duRows = 20
	// A row of less than a share of this divisor is not worth a line of advice, or one of its own.
	duSmall, duTiny = 100, 1000
	duLooks         = 3
	// duWidth is the least that has room for every column.
	duWidth = 80
)

type duView struct{ all, byInodes bool }

func (v duView) weight(row *usage.Row) int64 {
	if v.byInodes {
		return row.Inodes
	}
	return row.Bytes
}

func signedBytes(amount int64) string {
	if amount < 0 {
		return "-" + signedBytes(-amount)
	}
	return figure(eviction.Storage, &amount)
}

func grows(row *usage.Row) bool { return row.Growth != nil && *row.Growth+*row.InodeGrowth > 0 }

func frees(row *usage.Row) int64 { return *cmp.Or(row.Reclaimable, new(int64)) }

func (v duView) draw(page *draw.Page, report usage.Report) {
	for _, f := range report.Filesystems {
		summary := fmt.Sprintf("%s: %s used and %s available of %s, in %d inodes", f.Type, signedBytes(f.Used), signedBytes(f.Available), signedBytes(f.Capacity), f.UsedInodes)
		if f.Within != "" {
			summary = fmt.Sprintf("%s in %d inodes, on %s, which has %s available", signedBytes(f.Used), f.UsedInodes, f.Mount, signedBytes(f.Available))
		}
		page.Wrap(0, draw.Join("  ", draw.Bold.Of(cmp.Or(f.Within, f.Mount)), draw.Plain.Of(summary)))
		total := v.weight(&usage.Row{Bytes: f.Used, Inodes: f.UsedInodes})
		shown := v.drawTable(page, f.Owners, total)
		v.drawAdvice(page, shown, total)
		page.Gap()
	}
	for _, warning := range report.Warnings {
		page.Wrap(0, draw.Yellow.Of("warning: "+warning))
	}
}

// drawTable returns the rows that it has printed.
func (v duView) drawTable(page *draw.Page, rows []*usage.Row, total int64) (shown []*usage.Row) {
	var rest []*usage.Row
	for i, row := range rows {
		if weight := max(v.weight(row), -v.weight(row)); v.all || grows(row) || weight > total/duTiny && (i < duRows || row.Remainder()) {
			shown = append(shown, row)
		} else {
			rest = append(rest, row)
		}
	}
	if len(rest) == 1 {
		shown, rest = rows, nil
	}
	t := draw.Table{Headings: []string{"OWNER", "KIND", "SIZE", "", "INODES", "GROWTH", "RECLAIM", "NOTES"}}
	bar := func(row *usage.Row, style draw.Style) draw.Text {
		return page.Bar(min(max(page.Width/8, 5), 20), float64(v.weight(row))/float64(max(v.weight(rows[0]), 1)), style)
	}
	for _, row := range shown {
		growth, reclaim, style := draw.Dim.Of("-"), draw.Dim.Of("-"), draw.Cyan
		if row.Reclaimable == nil {
			reclaim = draw.Dim.Of("?")
		} else if *row.Reclaimable > 0 {
			reclaim, style = draw.Green.Of(signedBytes(*row.Reclaimable)), draw.Green
		}
		if row.Growth == nil {
			growth = draw.Dim.Of("?")
		} else if grows(row) {
			growth, style = draw.Red.Of(v.rate(row)), draw.Red
		}
		t.Add(row.Title(), row.Kind, signedBytes(row.Bytes), bar(row, style), row.Inodes, growth, reclaim, draw.Dim.Of(rowNotes(row)))
	}
	if len(rest) > 0 {
		var sum usage.Row
		for _, row := range rest {
			sum.Bytes, sum.Inodes = sum.Bytes+row.Bytes, sum.Inodes+row.Inodes
		}
		t.Add(draw.Dim.Sprintf("%d more (--all)", len(rest)), "", signedBytes(sum.Bytes), bar(&sum, draw.Cyan), sum.Inodes, "", "", "")
	}
	if page.Width < duWidth {
		v.narrow(&t)
	}
	page.Annotated(t)
	return shown
}

// narrow drops the bar, and whichever of the two amounts the rows are not ranked by.
func (v duView) narrow(t *draw.Table) {
	first := slices.Index(t.Headings, "")
	if v.byInodes {
		first--
	}
	t.Headings = slices.Delete(t.Headings, first, first+2)
	for i, row := range t.Rows {
		t.Rows[i] = slices.Delete(row, first, first+2)
	}
}

func (v duView) rate(row *usage.Row) string {
	if *row.Growth == 0 || v.byInodes && *row.InodeGrowth > 0 {
		return fmt.Sprintf("+%d files/s", *row.InodeGrowth)
	}
	return "+" + signedBytes(*row.Growth) + "/s"
}

func rowNotes(row *usage.Row) string {
	var notes []string
	// For these two, the other columns say it all.
	if row.Kind != owners.KindSharedLayers && row.Kind != owners.KindRuntime {
		notes = append(notes, strings.TrimSpace(row.State+" "+row.Detail))
	}
	for _, part := range slices.SortedFunc(maps.Keys(row.Parts), func(a, b string) int { return cmp.Or(cmp.Compare(row.Parts[b], row.Parts[a]), cmp.Compare(a, b)) }) {
		if row.Parts[part] > row.Bytes/duSmall {
			notes = append(notes, part+" "+signedBytes(row.Parts[part]))
		}
	}
	if row.Shared > row.Bytes/duSmall && row.Shared > 0 {
		notes = append(notes, signedBytes(row.Shared)+" shared with other files")
	}
	return strings.Join(slices.DeleteFunc(notes, func(note string) bool { return note == "" }), ", ")
}

// drawAdvice never breaks a command, so that it can be copied.
func (v duView) drawAdvice(page *draw.Page, shown []*usage.Row, total int64) {
	page.Gap()
	var remedies, looks draw.Table
	for _, row := range shown {
		if grows(row) {
			page.Sayf(0, "%s grows at %s, written by %s.", row.Title(), v.rate(row)[1:], row.Writer)
		}
		if row.Advice != "" && v.weight(row) > total/duSmall {
			page.Sayf(0, "%s: %s", row.Title(), row.Advice)
		}
		if row.Remedy != "" && frees(row) == 0 && len(looks.Rows) < duLooks && (v.weight(row) > total/duSmall || grows(row)) {
			looks.Add(row.Remedy)
		}
	}
	for _, row := range slices.SortedStableFunc(slices.Values(shown), func(a, b *usage.Row) int { return cmp.Compare(frees(b), frees(a)) }) {
		if row.Remedy != "" && frees(row) > 0 && (v.all || v.weight(row) > total/duSmall) {
			remedies.Add(draw.Green.Of(signedBytes(frees(row))), row.Remedy)
		}
	}
	for _, section := range []struct {
		heading string
		draw.Table
	}{{"To reclaim:", remedies}, {"To look closer:", looks}} {
		if len(section.Rows) > 0 {
			page.Gap()
			page.Whole(draw.Bold.Of(section.heading))
			page.Columns(2, section.Table)
		}
	}
}
