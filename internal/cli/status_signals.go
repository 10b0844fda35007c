package cli

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/inspect"
	"github.com/evictd/evictd/internal/sys/draw"
)

const (
	longestBar  = 40
	shortestBar = 16
	// trendRoom is what a trend with a forecast usually takes.
	trendRoom = 32
)

func drawSignals(page *draw.Page, status inspect.Status) {
	signals := status.Folded()
	indent := widestName(signals) + 2
	columns := min(page.Width-indent-trendRoom, longestBar)
	for _, signal := range signals {
		name, under := draw.Bold.Of(string(signal.Signal)), indent
		if columns >= shortestBar {
			page.Wrap(0, draw.Join("", name.Pad(indent), draw.Join("  ", barOf(page, columns, signal), trendOf(signal))))
		} else {
			under = 2
			page.Wrap(0, draw.Join("  ", name, trendOf(signal)))
			page.Wrap(under, barOf(page, min(page.Width-under, longestBar), signal))
		}
		page.Wrap(under, draw.Join("  ", draw.Plain.Of(headroomOf(signal)), thresholdsOf(signal), draw.Dim.Of(signal.Mount)))
		if sharers := sharersOf(signal, status.Signals); len(sharers) > 0 {
			page.Wrap(under, draw.Dim.Of(strings.Join(sharers, ", ")+": same device as "+signal.Signal.Filesystem()))
		}
	}
	if slices.ContainsFunc(signals, hasForecast) {
		page.Wrap(0, draw.Dim.Of("A rate may be that of a burst. The times beside it hold only if it lasts."))
	}
}

func hasForecast(signal inspect.Signal) bool {
	return trendOf(signal) != nil && slices.ContainsFunc(signal.Thresholds, func(t inspect.Threshold) bool { return t.ForecastSeconds != nil })
}

func widestName(signals []inspect.Signal) (columns int) {
	for _, signal := range signals {
		columns = max(columns, draw.Plain.Of(string(signal.Signal)).Width())
	}
	return columns
}

// sharersOf names the filesystems that are folded into a signal, once for bytes and inodes.
func sharersOf(first inspect.Signal, all []inspect.Signal) (names []string) {
	for _, other := range all {
		if first.Device != "" && other.Device == first.Device && other.Signal != first.Signal &&
			first.Signal.Resource() == eviction.Storage && other.Signal.Resource() == eviction.Storage {
			names = append(names, other.Signal.Filesystem())
		}
	}
	return names
}

// usedShare is how full a signal is with so much available, or NaN if that is unknown.
func usedShare(signal inspect.Signal, available *int64) float64 {
	if available == nil || signal.Capacity == nil || *signal.Capacity <= 0 {
		return math.NaN()
	}
	return 1 - float64(*available)/float64(*signal.Capacity)
}

func urgencyOf(signal inspect.Signal) draw.Style {
	switch {
	case slices.ContainsFunc(signal.Thresholds, func(t inspect.Threshold) bool { return t.Tripped }):
		return draw.Red
	case signal.Met():
		return draw.Yellow
	default:
		return draw.Green
	}
}

func barOf(page *draw.Page, columns int, signal inspect.Signal) draw.Text {
	used := usedShare(signal, signal.Available)
	if math.IsNaN(used) {
		return draw.Yellow.Of(strings.Repeat("?", max(columns, 1)))
	}
	var marks []draw.Mark
	for _, threshold := range signal.Thresholds {
		if threshold.Value != nil {
			marks = append(marks, draw.Mark{At: usedShare(signal, threshold.Value), Hard: threshold.Kind == "hard"})
		}
	}
	return page.Bar(columns, used, urgencyOf(signal), marks...)
}

func headroomOf(signal inspect.Signal) string {
	if signal.Available == nil || signal.Signal.Unit() == eviction.TimeShare {
		return level(signal.Signal, signal.Available)
	}
	return level(signal.Signal, signal.Available) + " free of " + figure(signal.Signal.Resource(), signal.Capacity)
}

// thresholdsOf ends with the signal's own, after any others that the signals folded into it have.
func thresholdsOf(signal inspect.Signal) draw.Text {
	var own, folded []draw.Text
	for _, threshold := range signal.Thresholds {
		text := draw.Plain.Of(threshold.Kind + " " + threshold.Setting)
		if threshold.Met {
			text = draw.Join(" ", text, urgencyOf(signal).Of("(MET)"))
		}
		if threshold.Signal == signal.Signal {
			own = append(own, text)
		} else if !slices.ContainsFunc(signal.Thresholds, func(t inspect.Threshold) bool {
			return t.Signal == signal.Signal && t.Kind == threshold.Kind && t.Setting == threshold.Setting
		}) {
			folded = append(folded, draw.Join(" ", draw.Plain.Of(threshold.Signal.Filesystem()), text))
		}
	}
	if len(signal.Thresholds) == 0 {
		return draw.Dim.Of("no threshold")
	}
	return draw.Join(", ", append(folded, own...)...)
}

// trendOf says how what is free changes just now, and when that would meet a soft and a hard threshold.
func trendOf(signal inspect.Signal) draw.Text {
	if signal.Decline == nil || signal.Capacity == nil || signal.Signal.Unit() == eviction.TimeShare {
		return nil
	}
	rate := max(*signal.Decline, -*signal.Decline)
	text := "+" + figure(signal.Signal.Resource(), &rate) + "/s now"
	if *signal.Decline > 0 {
		text = "-" + text[1:]
	}
	coming := slices.DeleteFunc(slices.Clone(signal.Thresholds), func(t inspect.Threshold) bool { return t.ForecastSeconds == nil })
	switch {
	case len(coming) > 0:
		slices.SortStableFunc(coming, func(a, b inspect.Threshold) int { return cmp.Compare(*a.ForecastSeconds, *b.ForecastSeconds) })
		style := draw.Plain
		for _, next := range coming {
			left := duration(*next.ForecastSeconds)
			// Signals that share a bar may each have one of a kind.
			if !strings.Contains(text, next.Kind) {
				text += fmt.Sprintf(", %s in %s", next.Kind, lapse(left))
			}
			if left < 10*time.Minute {
				style = draw.Yellow
			}
		}
		return style.Of(text)
	case rate <= *signal.Capacity/100/3600: // A percent in an hour.
		return draw.Dim.Of("steady")
	default:
		return draw.Plain.Of(text)
	}
}
