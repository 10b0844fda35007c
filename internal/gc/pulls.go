package gc

import (
	"maps"
	"strings"
	"time"
)

// maxPulls bounds the pulls that are remembered of one daemon. One beyond it counts as not seen.
const maxPulls = 10_000

// Pulls is the part of a Usage that has the pulls seen at one daemon. Each is keyed by name and image ID, so it
// does not apply to another image that gets the name later.
type Pulls struct {
	usage  *Usage
	daemon string
}

// Pulls returns those of the daemon at an endpoint.
func (u *Usage) Pulls(endpoint string) Pulls { return Pulls{u, endpoint} }

func pullKey(id, name string) string { return id + " " + Canonical(name) }

// Note remembers that a pull of the name brought the image.
func (p Pulls) Note(now time.Time, id, name string) {
	key, u := pullKey(id, name), p.usage
	u.mu.Lock()
	defer u.mu.Unlock()
	if len(key) > maxName || len(u.all.Pulls[p.daemon]) >= maxPulls {
		return
	}
	pulls := map[string]time.Time{} // A save may be reading the old one.
	maps.Copy(pulls, u.all.Pulls[p.daemon])
	pulls[key], u.all.Pulls[p.daemon] = now, pulls
	u.changed.Send()
}

// Seen reports whether a pull of the name has brought the image.
func (p Pulls) Seen(id, name string) bool {
	key := pullKey(id, name)
	p.usage.mu.Lock()
	defer p.usage.mu.Unlock()
	_, seen := p.usage.all.Pulls[p.daemon][key]
	return seen
}

// Latest returns when each image was last pulled, by ID.
func (p Pulls) Latest() map[string]time.Time {
	p.usage.mu.Lock()
	defer p.usage.mu.Unlock()
	all := map[string]time.Time{}
	for key, noted := range p.usage.all.Pulls[p.daemon] {
		id, _, _ := strings.Cut(key, " ")
		all[id] = latest(all[id], noted)
	}
	return all
}

// Prune forgets the images that a list lacks, unless they came after it was asked for.
func (p Pulls) Prune(listed []Image, asked time.Time) {
	present, u := map[string]bool{}, p.usage
	for _, image := range listed {
		present[image.ID] = true
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	rest := maps.Clone(u.all.Pulls[p.daemon])
	maps.DeleteFunc(rest, func(key string, noted time.Time) bool {
		id, _, _ := strings.Cut(key, " ")
		return !present[id] && noted.Before(asked)
	})
	if len(rest) < len(u.all.Pulls[p.daemon]) {
		u.all.Pulls[p.daemon] = rest
		u.changed.Send()
	}
}
