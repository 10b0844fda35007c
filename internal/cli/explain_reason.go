package cli

import (
	"cmp"
	"fmt"
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/sys/draw"
)

// describeGround returns "" for a record that names none.
func describeGround(reason *eviction.Reason) string {
	var text string
	switch reason.Code {
	case eviction.CodeRelief:
		text = "Relief: evicting it, with any others that were needed too, would end the shortage."
	case eviction.CodeRunaway:
		text = "Runaway: its own growth would have exhausted the resource."
	default:
		return ""
	}
	for _, rank := range reason.Ranking {
		if rank.Fate == eviction.FateVictim && rank.Gained > 0 {
			text += " It had gained " + describeGain(reason.Signal.Resource(), rank.Gained, rank.GainedOver) + "."
		}
	}
	return text
}

// describeOwnLimit stands in for the readings and the ranking, which play no part in such an eviction.
func describeOwnLimit(signal eviction.Signal, limit int64) string {
	return "It was over a limit of its own, of " + figure(signal.Resource(), &limit) + ". The node need not have been short."
}

// describeGain gives an amount and its time, since a burst has no rate worth quoting.
func describeGain(resource eviction.Resource, gained int64, over time.Duration) string {
	return figure(resource, &gained) + " in " + lapse(max(over, time.Second))
}

func drawReadings(page *draw.Page, reason *eviction.Reason) {
	resource, kind, where := reason.Signal.Resource(), "hard", ""
	if reason.Soft {
		kind = "soft"
	}
	if reason.Mount != "" {
		where = " on " + reason.Mount
	}
	page.Sayf(2, "%s was %s%s, against a %s threshold of %s.", reason.Signal, level(reason.Signal, &reason.Available), where, kind, level(reason.Signal, &reason.Threshold))
	page.Sayf(2, "%s", describeNeed(reason))
	if reason.Unowned != nil {
		unowned := figure(resource, reason.Unowned)
		if resource.Unit() == eviction.Count {
			unowned += " " + string(resource)
		}
		page.Sayf(2, "%s in use on %s belonged to no pod.", unowned, cmp.Or(reason.Mount, "the node"))
	}
	if reason.UnownedGained > 0 {
		page.Sayf(2, "What belongs to no pod had gained %s.", describeGain(resource, reason.UnownedGained, reason.UnownedGainedOver))
	}
	drawCauses(page, 2, "Who was using it up:", reason.Causes)
}

func describeNeed(reason *eviction.Reason) string {
	amount := func(amount int64) string { return figure(reason.Signal.Resource(), &amount) }
	if reason.Signal.Unit() == eviction.TimeShare {
		return fmt.Sprintf("The need was %s: a twentieth of the memory, and 10 s of the %s/s that pods lost to reclaim, up to their own size.", amount(reason.Need), amount(reason.Decline))
	}
	short := "It was " + amount(reason.Shortfall) + " short"
	if reclaim := reason.Shortfall - (reason.Threshold - reason.Available); reclaim > 0 {
		short += " of that plus a minimum reclaim of " + amount(reclaim)
	}
	horizon := "ten minutes"
	if reason.Signal.Condition() == eviction.DiskPressure {
		horizon = "an hour"
	}
	switch {
	// A record without a code was decided on the rate of the moment, taken for ten seconds.
	case reason.Code == "" && reason.Decline == 0:
		return short + ", and steady."
	case reason.Code == "":
		return fmt.Sprintf("%s, and falling by %s/s at that moment. With 10 s of that, the need came to %s.", short, amount(reason.Decline), amount(reason.Need))
	// The need plays no part in stopping a runaway.
	case reason.Code == eviction.CodeRelief && reason.Need > reason.Shortfall:
		return fmt.Sprintf("%s. Growth that had lasted would add %s in %s, so the need came to %s.", short, amount(reason.Need-reason.Shortfall), horizon, amount(reason.Need))
	default:
		return short + "."
	}
}
