package eviction

import (
	"slices"

	"github.com/evictd/evictd/stats"
)

// setback is an eviction that a budget denied or that the pod survived. The pod is passed over for a backoff.
type setback struct {
	UID string        `json:"uid"`
	At  stats.Instant `json:"at"`
	// Survived counts the kills that the pod has outlived. Zero means that its budget denied the eviction.
	Survived int `json:"survived,omitempty"`
}

func (p *pass) noteSetback(uid string, survived bool) {
	next := setback{UID: uid, At: p.Now}
	p.state.Setbacks = slices.DeleteFunc(p.state.Setbacks, func(s setback) bool {
		if s.UID == uid && survived {
			next.Survived = s.Survived
		}
		return s.UID == uid || !p.within(2*longestBackoff, s.At)
	})
	if survived {
		next.Survived++
	}
	p.state.Setbacks = append(p.state.Setbacks, next)
	p.state.Evicted = slices.DeleteFunc(p.state.Evicted, func(evicted string) bool { return evicted == uid })
}

// setback says why the pod is passed over, if it is. A hard threshold asks no budget.
func (p *pass) setback(uid string, hard bool) Fate {
	for _, s := range p.state.Setbacks {
		switch {
		case s.UID != uid || !p.within(backoff(s.Survived-1), s.At):
		case s.Survived > 0:
			return FateSurvived
		case !hard:
			return FateRefused
		}
	}
	return ""
}
