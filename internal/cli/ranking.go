package cli

import (
	"slices"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/sys/draw"
)

// lineTable shows who would go next. Gains are known only near a threshold.
func lineTable(signal eviction.Signal, ranking []eviction.Rank) draw.Table {
	growth := "RATE NOW"
	if slices.ContainsFunc(ranking, func(rank eviction.Rank) bool { return rank.Gained > 0 }) {
		growth = "GAINED"
	}
	return rankingTable(signal, ranking, growth, "STANDING", standingOf)
}

// decidedTable shows the ranking behind an eviction, with the growth that the choice went by.
func decidedTable(reason *eviction.Reason) draw.Table {
	growth := "GAINED"
	if reason.Code == "" {
		growth = "RATE THEN"
	}
	return rankingTable(reason.Signal, reason.Ranking, growth, "FATE", fateOf)
}

func rankingTable(signal eviction.Signal, ranking []eviction.Rank, growth, remark string, remarkOf func(eviction.Signal, eviction.Rank) draw.Text) draw.Table {
	if signal.Unit() == eviction.TimeShare {
		growth = "RECLAIMED"
	}
	resource, t := signal.Resource(), draw.Table{Headings: []string{"POD", "USAGE", "REQUEST", "PRIORITY", growth, remark}}
	for _, rank := range ranking {
		grown := dashIfZero(rank.Growth, figure(resource, &rank.Growth)+"/s")
		if growth == "GAINED" {
			grown = dashIfZero(rank.Gained, describeGain(resource, rank.Gained, rank.GainedOver))
		}
		t.Add(rank.String(), figure(resource, rank.Usage), dashIfZero(rank.Request, figure(resource, &rank.Request)), rank.Priority, grown, remarkOf(signal, rank))
	}
	return t
}

func dashIfZero(amount int64, text string) draw.Text {
	if amount == 0 {
		return draw.Dim.Of("-")
	}
	return draw.Plain.Of(text)
}

func fateOf(_ eviction.Signal, rank eviction.Rank) draw.Text {
	if rank.Fate == eviction.FateVictim {
		return draw.Red.Of(string(rank.Fate))
	}
	return draw.Plain.Of(string(rank.Fate))
}

// standingOf says why a pod is where it is in a line.
func standingOf(signal eviction.Signal, rank eviction.Rank) draw.Text {
	switch {
	case rank.Fate != eviction.FateUndecided:
		return draw.Cyan.Of(string(rank.Fate))
	case *rank.Usage == 0:
		return draw.Green.Of("uses none")
	case !requestable(signal):
		return draw.Plain.Of("candidate")
	case *rank.Usage > rank.Request:
		return draw.Yellow.Of("above request")
	default:
		return draw.Green.Of("within request")
	}
}
