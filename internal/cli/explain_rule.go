package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/inspect"
	"github.com/evictd/evictd/internal/journal"
	"github.com/evictd/evictd/internal/runtime/docker"
	"github.com/evictd/evictd/internal/sys/draw"
)

// namePattern makes a pattern of a name. What a rule's name cannot hold becomes a question mark.
var namePattern = strings.NewReplacer(
	`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "^", `\^`,
	"/", "?", "=", "?", ",", "?", "|", "?", "$", "?",
)

// drawRuleForLiving gives one rule that makes every move that the places offer.
func drawRuleForLiving(page *draw.Page, name string, places []inspect.Place) {
	var priorities []int64
	mebibytes := map[eviction.Resource]int64{}
	for _, place := range places {
		if move := place.ByPriority; move != nil {
			priorities = append(priorities, move.Value)
		}
		if move, resource := place.ByRequest, place.Signal.Resource(); move != nil {
			mebibytes[resource] = max(mebibytes[resource], move.Value>>20)
		}
	}
	var fields, requests []string
	if len(priorities) > 0 {
		fields = append(fields, fmt.Sprint("priority: ", slices.Max(priorities)))
	}
	for _, resource := range slices.Sorted(maps.Keys(mebibytes)) {
		requests = append(requests, fmt.Sprintf("%s: %dMi", resource, mebibytes[resource]))
	}
	if len(requests) > 0 {
		fields = append(fields, "requests: {"+strings.Join(requests, ", ")+"}")
	}
	protection := "protected: true"
	if len(fields) > 0 {
		protection = "# " + protection
	}
	page.Gap()
	page.Sayf(0, "A running container cannot be relabelled. A rule in the settings does the same at the next reload, and outweighs its labels:")
	drawRule(page, name, append(fields, protection)...)
	page.Gap()
}

// drawRuleForVictim offers what a rule can do about an eviction for pressure.
func drawRuleForVictim(page *draw.Page, record journal.Record) {
	if reason := record.Reason; !docker.IsContainer(record.Ref) || reason == nil || reason.Code != eviction.CodeRelief && reason.Code != eviction.CodeRunaway {
		return
	}
	page.Sayf(0, "A rule in the settings can have a kept container started again once the pressure is over, or spare it, the next time:")
	drawRule(page, record.Name, "restart: true", "# protected: true")
}

// drawRule never breaks a line, so that the rule can be copied.
func drawRule(page *draw.Page, name string, fields ...string) {
	page.Whole(draw.Cyan.Of("containerRules:"))
	page.Whole(draw.Cyan.Sprintf("  - name: %q", namePattern.Replace(name)))
	for _, field := range fields {
		page.Whole(draw.Cyan.Of("    " + field))
	}
}
