package systemd

import (
	"fmt"
	"slices"
	"testing"
)

func warningsFor(t *testing.T, properties func(string) map[string]any, units ...string) []string {
	t.Helper()
	dependents, err := dependentsOf(units, func(unit string) (map[string]any, error) { return properties(unit), nil })
	if err != nil {
		t.Fatal(err)
	}
	return (&Runtime{dependents: dependents}).Warnings()
}

func TestWarningNamesTheRunningUnitsThatAStopSpreadsTo(t *testing.T) {
	units := map[string]map[string]any{
		"db":      {"ActiveState": "active", "RequiredBy": []string{"web", "stopped"}, "WantedBy": []string{"fan"}},
		"web":     {"ActiveState": "activating", "ConsistsOf": []string{"worker"}, "BoundBy": []string{"db"}},
		"stopped": {"ActiveState": "inactive", "PropagatesStopTo": []string{"beyond"}},
		"alone":   {"ActiveState": "active", "RequisiteOf": []string{"broken"}},
		"broken":  {"ActiveState": "failed"},
		"worker":  {"ActiveState": "active"}, "beyond": {"ActiveState": "active"}, "fan": {"ActiveState": "active"},
	}
	got := warningsFor(t, func(unit string) map[string]any { return units[unit] }, "alone", "db")
	if want := []string{"evicting systemd/db would also stop beyond, web, worker"}; !slices.Equal(got, want) {
		t.Errorf("the warnings are %q, want %q", got, want)
	}
}

func TestWarningsOfAnEndlessChainAreBounded(t *testing.T) {
	var units []string
	for i := range maxWarned + 3 {
		units = append(units, fmt.Sprintf("%c", 'a'+i))
	}
	got := warningsFor(t, func(unit string) map[string]any {
		return map[string]any{"ActiveState": "active", "RequiredBy": []string{unit + "+"}}
	}, units...)
	if len(got) != maxWarned+1 || got[0] != "evicting systemd/a would also stop a+, a++, a+++, a++++, a+++++ and 94 more" {
		t.Errorf("the warnings are %q", got)
	}
}
