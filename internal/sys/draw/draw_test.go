package draw

import (
	"math"
	"strings"
	"testing"
)

func want(t *testing.T, page *Page, golden string) {
	t.Helper()
	if got := page.String(); got != golden[1:] {
		t.Errorf("at %d columns, got:\n%swant:%s", page.Width, got, golden)
	}
}

func sample() Table {
	t := Table{Headings: []string{"POD", "USAGE", "FATE"}}
	t.Add(Plain.Of("日本/e\u0301\x1b"), Plain.Of("5Mi"), Red.Of("victim"))
	t.Add(Plain.Of("default/a-long-name-12345"), Plain.Of("1Gi"), Plain.Of("spared: the others cover the need"))
	return t
}

func TestTableAtSeveralWidths(t *testing.T) {
	for width, golden := range map[int]string{80: `
POD                        USAGE  FATE
日本/É\x1b                 5Mi    victim
default/a-long-name-12345  1Gi    spared: the others cover the need
`, 40: `
POD                        USAGE
日本/É\x1b                 5Mi
    victim
default/a-long-name-12345  1Gi
    spared: the others cover the need
`, 24: `
日本/É\x1b
  usage 5Mi, fate victim
default/a-long-name-1234
5
  usage 1Gi, fate
  spared: the others
  cover the need
`} {
		page := &Page{Width: width}
		page.Table(0, sample())
		want(t, page, strings.ReplaceAll(golden, "É", "e\u0301"))
	}
}

func TestGridKeepsBothEndsOfAName(t *testing.T) {
	page, table := &Page{Width: 24}, sample()
	table.Rows = table.Rows[1:]
	page.Grid(table)
	want(t, page, `
POD                USAGE
default/~me-12345  1Gi
`)
}

func TestNothingOverflows(t *testing.T) {
	for width := 4; width < 90; width++ {
		page := &Page{Width: width}
		page.Table(2, sample())
		page.Grid(sample())
		page.Wrap(6, Plain.Of(strings.Repeat("語", 50)))
		for _, line := range page.lines {
			if line.Width() > width {
				t.Errorf("%q is over %d columns", line.render(false), width)
			}
		}
	}
}

func TestCharts(t *testing.T) {
	for unicode, golden := range map[bool]string{true: `
█████░░│░┃
█████┃████
 ▁▅ █
▁▁
`, false: `
#####..:.|
#####|####
 _= #
__
`} {
		page := &Page{Width: 80, Unicode: unicode}
		page.Whole(page.Bar(10, 0.5, Green, Mark{At: 0.75}, Mark{At: 1, Hard: true}))
		page.Whole(page.Bar(10, 1.2, Red, Mark{At: 0.5, Hard: true}, Mark{At: 0.5}))
		page.Whole(page.Sparkline(5, []float64{0, 0.5, math.NaN(), 1}, Cyan))
		page.Whole(page.Sparkline(2, []float64{0.9, 0.5, 0.501}, Cyan))
		want(t, page, golden)
	}
}

func TestColourEndsWithEachLine(t *testing.T) {
	page := &Page{Width: 8, Colour: true}
	page.Wrap(0, Join(" ", Plain.Of("a"), Red.Of("very long")))
	want(t, page, "\na \x1b[0;31mvery\x1b[0m\n\x1b[0;31mlong\x1b[0m\n")
}
