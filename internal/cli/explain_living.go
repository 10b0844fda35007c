package cli

import (
	"fmt"
	"slices"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/inspect"
	"github.com/evictd/evictd/internal/runtime/cri"
	"github.com/evictd/evictd/internal/runtime/registry"
	"github.com/evictd/evictd/internal/sys/draw"
)

func drawLiving(page *draw.Page, p inspect.Pod, places []inspect.Place) {
	page.Wrap(0, draw.Join(" ", draw.Bold.Of(p.String()+" is"), stateOf(p), draw.Plain.Sprintf("(%s, priority %d, UID %s).", p.Runtime, p.Priority, p.UID)))
	if !p.Evictable() {
		page.Sayf(0, "It is never evicted.")
		return
	}
	if !slices.ContainsFunc(places, func(place inspect.Place) bool { return place.Place > 0 }) {
		page.Sayf(0, "It is in no line, as its stop has been decided.")
		return
	}
	words := append(registry.Named(p.Runtime), cri.Descriptor)[0].Advice // A newer agent may have other runtimes.
	for _, place := range places {
		page.Gap()
		text := fmt.Sprintf("place %d of %d, %s.", place.Place, place.Of, describeUsage(place.Signal, place.Rank))
		if !place.Watched {
			text += " No threshold is set."
		}
		page.Wrap(0, draw.Join(" ", draw.Bold.Of(string(place.Signal)+":"), draw.Plain.Of(text)))
		if move := place.ByRequest; move != nil {
			page.Sayf(2, "A request above its usage would give it place %d:", move.Place)
			page.Wrap(4, draw.Cyan.Sprintf(words.Request, place.Signal.Resource(), move.Value>>20))
		}
		if move := place.ByPriority; move != nil {
			page.Sayf(2, "A priority above that of %s would give it place %d:", move.Behind, move.Place)
			page.Wrap(4, draw.Cyan.Sprintf(words.Priority, move.Value))
		}
	}
	page.Gap()
	if limit := p.Limits.EphemeralStorage; limit > 0 {
		page.Sayf(0, "Its storage limit of %s holds whatever its place.", figure(eviction.Storage, &limit))
	}
	page.Wrap(0, draw.Join(" ", draw.Plain.Of("To keep it out of every line:"), draw.Cyan.Of(words.Protection)))
	page.Wrap(0, draw.Dim.Of(orderCaveat))
}
