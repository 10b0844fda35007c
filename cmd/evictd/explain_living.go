package main

import (
	"fmt"
	"slices"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/api"
	"github.com/evictd/evictd/internal/config"
	"github.com/evictd/evictd/internal/draw"
)

// dialect is how a runtime's users set things. A request takes a resource and a number of
// mebibytes, and a priority a number.
type dialect struct{ request, priority, protection string }

func dialectOf(runtime string) dialect {
	switch runtime {
	case config.RuntimeLocal:
		return dialect{"evictd run --request %s=%dMi", "evictd run --priority %d", "evictd run --priority 2000000000, as root"}
	case config.RuntimeSystemd:
		const entry = " in its entry of systemdPods"
		return dialect{"requests: {%s: %dMi}" + entry, "priority: %d" + entry, "priority: 2000000000" + entry}
	case config.RuntimeKubernetes:
		return dialect{
			"resources.requests.%s in the pod spec, %dMi over all containers", "a priorityClassName in the pod spec whose value is %d or more",
			`the annotation evictd/protected: "true", in one of the agent's --protecting-namespaces`,
		}
	case config.RuntimeRunc:
		return dialect{"the annotation evictd/request.%s=%dMi", "the annotation evictd/priority=%d", "the annotation evictd/protected=true"}
	default:
		return dialect{"the label evictd/request.%s=%dMi", "the label evictd/priority=%d", "the label evictd/protected=true"}
	}
}

func drawLiving(page *draw.Page, p api.Pod, places []api.Place) {
	page.Wrap(0, draw.Join(" ", draw.Bold.Of(p.String()+" is"), stateOf(p), draw.Plain.Of(fmt.Sprintf("(%s, priority %d, UID %s).", p.Runtime, p.Priority, p.UID))))
	if !p.Evictable() {
		page.Sayf(0, "It is never evicted.")
		return
	}
	if !slices.ContainsFunc(places, func(place api.Place) bool { return place.Place > 0 }) {
		page.Sayf(0, "It is in no line, as its stop has been decided.")
		return
	}
	words := dialectOf(p.Runtime)
	for _, place := range places {
		page.Gap()
		text := fmt.Sprintf("place %d of %d, %s.", place.Place, place.Of, describeUsage(place.Signal, place.Rank))
		if !place.Watched {
			text += " No threshold is set."
		}
		page.Wrap(0, draw.Join(" ", draw.Bold.Of(string(place.Signal)+":"), draw.Plain.Of(text)))
		if move := place.ByRequest; move != nil {
			drawMove(page, fmt.Sprintf("A request above its usage would give it place %d:", move.Place),
				fmt.Sprintf(words.request, place.Signal.Resource(), move.Value>>20))
		}
		if move := place.ByPriority; move != nil {
			drawMove(page, fmt.Sprintf("A priority above that of %s would give it place %d:", move.Behind, move.Place), fmt.Sprintf(words.priority, move.Value))
		}
	}
	page.Gap()
	if limit := p.Limits.EphemeralStorage; limit > 0 {
		page.Sayf(0, "Its storage limit of %s holds whatever its place.", figure(eviction.Storage, &limit))
	}
	page.Wrap(0, draw.Join(" ", draw.Plain.Of("To keep it out of every line:"), draw.Cyan.Of(words.protection)))
	page.Wrap(0, draw.Dim.Of(orderCaveat))
}

func drawMove(page *draw.Page, effect, change string) {
	page.Sayf(2, "%s", effect)
	page.Wrap(4, draw.Cyan.Of(change))
}
