package cli

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/inspect"
	"github.com/evictd/evictd/internal/journal"
	"github.com/evictd/evictd/internal/sys/draw"
)

// removalsShown bounds the garbage that is listed by name.
const removalsShown = 10

func drawEviction(page *draw.Page, past inspect.PastEviction, now time.Time) {
	verb := "was evicted"
	if past.DryRun {
		verb = "would have been evicted (dry run)"
	}
	page.Wrap(0, draw.Join(" ", draw.Bold.Of(past.String()+" "+verb),
		draw.Plain.Sprintf("at %s, %s ago (%s).", past.Time.Local().Format(time.DateTime), lapse(now.Sub(past.Time)), past.Signal)))
	page.Wrap(0, draw.Dim.Of(strings.TrimSpace(past.Message)))
	section := func(title string) {
		page.Gap()
		page.Wrap(0, draw.Bold.Of(title))
	}
	switch reason := past.Reason; {
	case reason == nil || reason.Code == eviction.CodeRequested:
	case reason.Code == eviction.CodeOverLimit:
		section("Ground")
		page.Sayf(2, "%s", describeOwnLimit(reason.Signal, reason.Threshold))
	default:
		if ground := describeGround(reason); ground != "" {
			section("Ground")
			page.Sayf(2, "%s", ground)
		}
		section("Readings")
		drawReadings(page, reason)
		if !past.PressureSince.IsZero() && past.PressureSince.Before(past.Time) && reason.Signal.Condition() == eviction.DiskPressure {
			section("Garbage collected beforehand")
			drawRemovals(page, past.Removals)
		}
		section("Ranking")
		page.Table(2, decidedTable(reason))
		if reason.Omitted > 0 {
			page.Sayf(2, "The record leaves out %d more, ranked after the first 10.", reason.Omitted)
		}
	}
	section("Outcome")
	drawOutcome(page, past.Record)
	if past.LogTail != "" {
		section("The end of its log")
		for line := range strings.Lines(past.LogTail) {
			page.Sayf(2, "%s", strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "    "))
		}
	} else if past.LogWithheld {
		page.Sayf(2, "Root can see the end of its log.")
	}
	if past.Recording != "" {
		section("To try other settings on it")
		page.Whole(draw.Cyan.Of("  evictd replay " + shellWord(past.Recording)))
	}
}

func drawProcessKill(page *draw.Page, kill journal.Record, now time.Time) {
	page.Wrap(0, draw.Join(" ", draw.Bold.Of(kill.String()+" lost a process"),
		draw.Plain.Sprintf("at %s, %s ago (%s).", kill.Time.Local().Format(time.DateTime), lapse(now.Sub(kill.Time)), kill.Signal)))
	page.Wrap(0, draw.Dim.Of(roundedMessage(kill)))
	if kill.Freed != nil {
		page.Sayf(2, "The process held %s.", figure(eviction.Memory, kill.Freed))
	}
}

func drawRemovals(page *draw.Page, removals []journal.Record) {
	if len(removals) == 0 {
		page.Sayf(2, "Nothing was removed since the pressure began.")
		return
	}
	t := draw.Table{Headings: []string{"GARBAGE", "FREED"}}
	for _, removal := range removals[max(len(removals)-removalsShown, 0):] {
		name, freed := "image "+removal.Name, figure(removal.Signal.Resource(), removal.Freed)
		switch removal.Action {
		case journal.RemoveContainer:
			name = "container " + removal.String()
		case journal.TrimLog:
			name = "log of " + removal.String()
		}
		if removal.DryRun {
			freed = "nothing (dry run)"
		} else if removal.Signal.Resource() == eviction.Inodes {
			freed += " inodes"
		}
		t.Add(name, freed)
	}
	page.Table(2, t)
	if more := len(removals) - removalsShown; more > 0 {
		page.Sayf(2, "\"evictd history\" has %d more before these.", more)
	}
}

func drawOutcome(page *draw.Page, record journal.Record) {
	resource := record.Signal.Resource()
	if reason := record.Reason; reason != nil {
		page.Sayf(2, "Verdict: %s.", reason.Verdict)
		for _, rank := range reason.Ranking {
			var parts []string
			for _, kind := range slices.Sorted(maps.Keys(rank.UsageByKind)) {
				parts = append(parts, kind+" "+figure(resource, new(rank.UsageByKind[kind])))
			}
			if rank.Fate == eviction.FateVictim && len(parts) > 0 {
				page.Sayf(2, "It held: %s.", strings.Join(parts, ", "))
			}
		}
	}
	stop := "It was killed at once"
	if record.GraceSeconds > 0 {
		stop = fmt.Sprintf("It was given %s to stop", duration(record.GraceSeconds))
	}
	switch {
	case record.DryRun:
		page.Sayf(2, "It was left alone.")
	case record.Freed == nil:
		page.Sayf(2, "%s. What came back is not known.", stop)
	default:
		page.Sayf(2, "%s, and %s came back.", stop, figure(resource, record.Freed))
	}
}

func shellWord(text string) string {
	if regexp.MustCompile(`^[\w./-][\w./=-]*$`).MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
