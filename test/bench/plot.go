package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
)

// The series whose traces are kept.
const (
	plottedAgent   = memoryIgnores + by + evictd
	plottedKubelet = memoryIgnores + by + kubelet
)

// middle returns the race of median length.
func middle(races []race) race {
	return slices.SortedFunc(slices.Values(races), func(a, b race) int { return cmp.Compare(a.Death, b.Death) })[len(races)/2]
}

// plot draws the memory available over time in two races, with their crossings at zero.
func plot(ours, theirs race) string {
	const left, right, top, bottom = 64.0, 740.0, 44.0, 300.0
	const earliest = -500.0
	latest, highest := 1000*math.Ceil(max(ours.Death, theirs.Death)/1000+0.3), 0.0
	for _, point := range slices.Concat(ours.Trace, theirs.Trace) {
		highest = max(highest, 100*math.Ceil(point[1]/100+0.3))
	}
	x := func(ms float64) float64 { return left + (right-left)*(ms-earliest)/(latest-earliest) }
	y := func(miB float64) float64 { return bottom - (bottom-top)*miB/highest }

	var out strings.Builder
	add := func(format string, args ...any) { fmt.Fprintf(&out, format+"\n", args...) }
	text := func(x, y float64, anchor, colour, words string) {
		add(`<text x="%.0f" y="%.0f" text-anchor="%s" fill="%s">%s</text>`, x, y, anchor, colour, words)
	}
	const ink = "#333"
	add(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 760 350" width="760" height="350" font-family="sans-serif" font-size="13">`)
	add(`<rect width="760" height="350" fill="white"/>`)
	text(left, 24, "start", ink, fmt.Sprintf("MiB of memory available while a hog that ignores SIGTERM takes %.0f MiB/s", mebibytes(timedRate)))
	for level := 0.0; level <= highest; level += 100 * math.Ceil(highest/800) {
		add(`<path d="M%.0f %.1fH%.0f" stroke="#e4e4e4"/>`, left, y(level), right)
		text(left-8, y(level)+4, "end", ink, fmt.Sprint(level))
	}
	for at := 0.0; at <= latest; at += 1000 * math.Ceil(latest/15000) {
		add(`<path d="M%.1f %.0fv5" stroke="%s"/>`, x(at), bottom, ink)
		text(x(at), bottom+19, "middle", ink, fmt.Sprint(at/1000))
	}
	text((left+right)/2, bottom+40, "middle", ink, "Seconds from the crossing")
	add(`<path d="M%.0f %.1fH%.0f" stroke="%s" stroke-dasharray="5 4"/>`, left, y(mebibytes(threshold)), right, ink)
	text((left+right)/2, y(mebibytes(threshold))+16, "middle", ink, "threshold")

	line := func(r race, colour string) {
		var points []string
		for _, point := range r.Trace {
			if point[0] >= earliest {
				points = append(points, fmt.Sprintf("%.1f,%.1f", x(point[0]), y(point[1])))
			}
		}
		add(`<polyline points="%s" fill="none" stroke="%s" stroke-width="2" stroke-linejoin="round"/>`, strings.Join(points, " "), colour)
		add(`<circle cx="%.1f" cy="%.1f" r="4" fill="%s"/>`, x(r.Death), y(r.Trace[len(r.Trace)-1][1]), colour)
	}
	const blue, orange = "#0b62c4", "#c4510b"
	line(theirs, orange)
	line(ours, blue)
	text(x(ours.Death)+10, y(ours.Trace[len(ours.Trace)-1][1])-8, "start", blue, "evictd: dead after "+duration(ours.Death))
	text(x(theirs.Death), y(theirs.Trace[len(theirs.Trace)-1][1])-8, "end", orange, "kubelet: dead after "+duration(theirs.Death))
	if theirs.Sated {
		text(x(min(theirs.GrowthStopped, theirs.Death/2)), y(theirs.LeastLeft)+18, "start", orange, "the hog stops by itself")
	}
	add(`</svg>`)
	return out.String()
}
