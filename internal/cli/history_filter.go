package cli

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/evictd/evictd/internal/journal"
	"github.com/evictd/evictd/internal/sys/document"
)

// maxFilterLength bounds the patterns of one flag, which are matched against every record.
const maxFilterLength = 4096

// historyFilter passes every record until its flags are given.
type historyFilter struct {
	since, until                        moment
	actions, names, namespaces, signals patterns
	last                                positive
}

func addHistoryFilter(cmd *cobra.Command) *historyFilter {
	f, flags := &historyFilter{actions: patterns{choices: journal.Actions}}, cmd.Flags()
	flags.Var(&f.since, "since", "only from this `time` on: an age such as 90m or 7d, or a local time such as 2026-12-25 or '2026-12-25 16:00'")
	flags.Var(&f.until, "until", "only before this `time`")
	flags.Var(&f.actions, "action", "only this `list` of actions: "+strings.Join(journal.Actions, ", "))
	flags.Var(&f.names, "name", "only the pods, containers and images that match this `list` of patterns, as NAME or NAMESPACE/NAME")
	flags.Var(&f.namespaces, "namespace", "only the namespaces that match this `list` of patterns")
	flags.Var(&f.signals, "signal", "only the signals that match this `list` of patterns, such as memory.* or manual")
	flags.Var(&f.last, "last", "only the newest `number` of the records that pass the other filters")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("action", cobra.FixedCompletions(journal.Actions, cobra.ShellCompDirectiveNoFileComp)))
	return f
}

// apply never returns nil, which JSON would print as null.
func (f *historyFilter) apply(records []journal.Record) []journal.Record {
	kept := []journal.Record{}
	for _, r := range records {
		inTime := !r.Time.Before(f.since.Time) && (f.until.IsZero() || r.Time.Before(f.until.Time))
		named := f.names.match(r.Name) || f.names.match(r.String())
		if inTime && named && f.actions.match(r.Action) && f.namespaces.match(r.Namespace) && f.signals.match(string(r.Signal)) {
			kept = append(kept, r)
		}
	}
	if f.last > 0 {
		kept = kept[max(len(kept)-int(f.last), 0):]
	}
	return kept
}

// patterns is a flag whose uses add up. If it has choices, each pattern must match one.
type patterns struct{ given, choices []string }

func (p *patterns) String() string { return strings.Join(p.given, ",") }
func (*patterns) Type() string     { return "list" }

func (p *patterns) Set(text string) error {
	if len(p.String())+len(text) > maxFilterLength {
		return fmt.Errorf("the patterns are longer than %d bytes", maxFilterLength)
	}
	for pattern := range strings.SplitSeq(text, ",") {
		pattern = strings.TrimSpace(pattern)
		one := patterns{given: []string{pattern}}
		switch _, err := path.Match(pattern, ""); {
		case pattern == "":
			return errors.New("a pattern is empty")
		case err != nil:
			return err
		case p.choices != nil && !slices.ContainsFunc(p.choices, one.match):
			return errors.New(document.Suggest(pattern, p.choices))
		}
		p.given = append(p.given, pattern)
	}
	return nil
}

// match lets * match a slash too, as the names of images have them.
func (p *patterns) match(text string) bool {
	return p.given == nil || slices.ContainsFunc(p.given, func(pattern string) bool {
		matched, _ := path.Match(strings.ReplaceAll(pattern, "/", "\x00"), strings.ReplaceAll(text, "/", "\x00")) // Set took no bad one.
		return matched
	})
}

// moment is a flag that takes an age or a time.
type moment struct{ time.Time }

func (*moment) Type() string { return "time" }

func (m *moment) String() string {
	if m.IsZero() {
		return ""
	}
	return m.Format(time.RFC3339)
}

func (m *moment) Set(text string) error {
	if days, err := strconv.ParseUint(strings.TrimSuffix(text, "d"), 10, 16); err == nil && strings.HasSuffix(text, "d") {
		m.Time = time.Now().AddDate(0, 0, -int(days))
		return nil
	}
	if age, err := time.ParseDuration(text); err == nil && age >= 0 {
		m.Time = time.Now().Add(-age)
		return nil
	}
	for _, layout := range []string{time.RFC3339, time.DateTime, "2006-01-02 15:04", time.DateOnly} {
		if at, err := time.ParseInLocation(layout, text, time.Local); err == nil {
			m.Time = at
			return nil
		}
	}
	return errors.New("write an age such as 90m or 7d, or a time such as 2026-12-25, '2026-12-25 16:00' or 2026-12-25T16:00:00Z")
}

// positive is a flag that takes a whole number above zero.
type positive int

func (*positive) Type() string { return "number" }

func (p *positive) String() string {
	if *p == 0 {
		return ""
	}
	return strconv.Itoa(int(*p))
}

func (p *positive) Set(text string) error {
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 {
		return errors.New("it must be a whole number, from 1")
	}
	*p = positive(n)
	return nil
}
