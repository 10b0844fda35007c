package cli

import (
	"fmt"
	"slices"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/sys/draw"
)

// rankColumn is a column of a ranking that differs from one view to the next.
type rankColumn struct {
	heading string
	cell    func(eviction.Signal, eviction.Rank) draw.Text
}

// lineTable shows who would go next. Gains are known only near a threshold.
func lineTable(signal eviction.Signal, ranking []eviction.Rank) draw.Table {
	growth := rankColumn{"RATE NOW", rateOf}
	switch {
	case signal.Unit() == eviction.TimeShare:
		growth.heading = "RECLAIMED"
	case slices.ContainsFunc(ranking, func(rank eviction.Rank) bool { return rank.Gained > 0 }):
		growth = rankColumn{"GAINED", gainOf}
	}
	return rankingTable(signal, ranking, growth, rankColumn{"STANDING", standingOf})
}

// decidedTable shows the ranking behind an eviction, with the growth that the choice went by.
func decidedTable(reason *eviction.Reason) draw.Table {
	growth := rankColumn{"GAINED", gainOf}
	switch {
	case reason.Signal.Unit() == eviction.TimeShare:
		growth = rankColumn{"RECLAIMED", rateOf}
	case reason.Code == "":
		growth = rankColumn{"RATE THEN", rateOf}
	}
	return rankingTable(reason.Signal, reason.Ranking, growth, rankColumn{"FATE", fateOf})
}

func rankingTable(signal eviction.Signal, ranking []eviction.Rank, growth, remark rankColumn) draw.Table {
	t := draw.Table{Headings: []string{"POD", "USAGE", "REQUEST", "PRIORITY", growth.heading, remark.heading}}
	for _, rank := range ranking {
		t.Add(draw.Plain.Of(rank.String()), draw.Plain.Of(figure(signal.Resource(), rank.Usage)),
			dashIfZero(rank.Request, figure(signal.Resource(), &rank.Request)), draw.Plain.Of(fmt.Sprint(rank.Priority)),
			growth.cell(signal, rank), remark.cell(signal, rank))
	}
	return t
}

func dashIfZero(amount int64, text string) draw.Text {
	if amount == 0 {
		return draw.Dim.Of("-")
	}
	return draw.Plain.Of(text)
}

func rateOf(signal eviction.Signal, rank eviction.Rank) draw.Text {
	return dashIfZero(rank.Growth, figure(signal.Resource(), &rank.Growth)+"/s")
}

func gainOf(signal eviction.Signal, rank eviction.Rank) draw.Text {
	return dashIfZero(rank.Gained, describeGain(signal.Resource(), rank.Gained, rank.GainedOver))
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
