package draw

import "math"

// Mark is a threshold on a bar, at a share of its length.
type Mark struct {
	At   float64
	Hard bool
}

func (p *Page) glyphs(unicode, ascii string) []rune {
	if p.Unicode {
		return []rune(unicode)
	}
	return []rune(ascii)
}

// Bar shows a share that is used, and the marks. It reads the same without colour.
func (p *Page) Bar(columns int, used float64, style Style, marks ...Mark) Text {
	chars := p.glyphs("█░│┃", "#.:|")
	bar := make(Text, max(columns, 1))
	cellAt := func(share float64) int { return int(min(max(share, 0), 1) * float64(len(bar))) }
	for i := range bar {
		if bar[i] = (glyph{chars[1], Dim}); i < cellAt(used+0.5/float64(len(bar))) {
			bar[i] = glyph{chars[0], style}
		}
	}
	for _, mark := range marks {
		switch cell := &bar[min(cellAt(mark.At), len(bar)-1)]; {
		case mark.Hard:
			*cell = glyph{chars[3], Red}
		case cell.char != chars[3]:
			*cell = glyph{chars[2], Yellow}
		}
	}
	return bar
}

// minRange keeps a sparkline from magnifying noise.
const minRange = 0.05

// Sparkline shows the last shares, scaled to their own range, with a gap for each NaN.
func (p *Page) Sparkline(columns int, shares []float64, style Style) Text {
	chars := p.glyphs("▁▂▃▄▅▆▇█", "_.-=+*#")
	shares = shares[max(len(shares)-max(columns, 0), 0):]
	low, high := math.Inf(1), math.Inf(-1)
	for _, share := range shares {
		if !math.IsNaN(share) {
			low, high = min(low, share), max(high, share)
		}
	}
	line := Text{}.Pad(columns - len(shares))
	for _, share := range shares {
		char := ' '
		if !math.IsNaN(share) {
			char = chars[int(math.Round((share-low)/max(high-low, minRange)*float64(len(chars)-1)))]
		}
		line = append(line, glyph{char, style})
	}
	return line
}
