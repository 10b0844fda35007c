// Package oracle judges an episode with knowledge of the future. It shares no code with the
// decision core, which the linter holds.
package oracle

import (
	"cmp"
	"slices"
	"time"

	"github.com/evictd/evictd/test/simulator/scenario"
)

// Life is one run of a pod, as it went.
type Life struct {
	*scenario.Pod
	// Epoch is the time at which the pod's own clock read zero. That clock stands still in a freeze.
	Born, Epoch time.Duration
	Freezes     []Freeze
	// ChosenAt and DiedAt are zero unless it was evicted. AvailableThen is what the node had left.
	ChosenAt, DiedAt time.Duration
	AvailableThen    float64
	// Incident numbers the stretch of trouble in which it was chosen.
	Incident int
}

// Freeze is a time for which a pod was frozen.
type Freeze struct{ From, To time.Duration }

// Clock returns the pod's own time.
func (l *Life) Clock(now time.Duration) time.Duration {
	own := now - l.Epoch
	for _, f := range l.Freezes {
		own -= max(min(f.To, now)-f.From, 0)
	}
	return own
}

// Episode is what happened on a node.
type Episode struct {
	*scenario.Scenario
	Lives []*Life
	// FirstShortAt, LastEnoughAt and ExhaustedAt are zero if that never was.
	FirstShortAt, LastEnoughAt, ExhaustedAt time.Duration
}

// Judgement is the oracle's word on an episode.
type Judgement struct {
	// Fewest is the fewest victims that keep the node alive and end the shortage, where any can.
	Fewest int
	// Needless says of each needless victim why it is one.
	Needless map[*Life]string
	// Passing counts the other victims of a shortage that would have been over within passingTime.
	Passing int
	// Preventable means that the resource ran out, and that evictions could have prevented it.
	Preventable bool
	// Doomed means that something which cannot be evicted leaks for ever, so evictions only put off the end.
	Doomed bool
	// Unrelieved means that the episode ends in a long shortage, which evictions could end.
	Unrelieved bool
}

const (
	passingTime  = 10 * time.Second
	longShortage = 90 * time.Second
)

// Judge weighs each victim against what was really going to happen.
func Judge(e Episode) Judgement {
	j := Judgement{Needless: map[*Life]string{}}
	j.Doomed = slices.ContainsFunc(e.Lives, func(l *Life) bool { return !l.Evictable() && l.Curve.Endless() })
	victims := slices.DeleteFunc(slices.Clone(e.Lives), func(l *Life) bool { return l.ChosenAt == 0 })
	slices.SortStableFunc(victims, func(a, b *Life) int { return cmp.Compare(a.ChosenAt, b.ChosenAt) })
	for i, victim := range victims {
		if victim.ChosenAt > e.Length {
			break
		}
		m := e.at(victim.ChosenAt, victim.AvailableThen)
		why, runaway := m.whyNeedless(victim, victims[i+1:])
		if why != "" {
			j.Needless[victim] = why
		} else if !runaway && m.passes() {
			j.Passing++
		}
	}
	if e.FirstShortAt != 0 {
		j.Fewest = e.untouched().fewest()
	}
	if e.ExhaustedAt != 0 {
		j.Preventable = e.preventable(j.Doomed)
	} else if e.Length-e.LastEnoughAt > longShortage {
		j.Unrelieved = e.at(e.Length, -1).relievers(nil) != nil
	}
	return j
}

// untouched is the node once all its trouble has begun, had nobody been evicted.
func (e Episode) untouched() *moment {
	e.Lives = nil
	now := e.FirstShortAt
	for i := range e.Pods {
		e.Lives, now = append(e.Lives, &Life{Pod: &e.Pods[i]}), max(now, e.Pods[i].Curve.Onset)
	}
	return e.at(now, -1)
}

// preventable reports whether evicting every candidate at the first shortage would have kept the node
// alive. Against a leak that cannot be evicted that only puts off the end, so there it counts only if
// the leak alone would have taken a minute longer.
func (e Episode) preventable(doomed bool) bool {
	for t := e.FirstShortAt; t < e.ExhaustedAt+time.Minute; t += sampleStep {
		var used float64
		for i := range e.Pods {
			p := &e.Pods[i]
			held, _ := p.Use(t)
			if p.Evictable() {
				then, kept := p.Use(e.FirstShortAt)
				if held = kept; doomed {
					held = max(then, p.Base+swing(p))
				}
			}
			used += held
		}
		if used >= e.Capacity {
			return false
		}
	}
	return true
}

// swing is the size of a healthy program's ups and downs.
func swing(p *scenario.Pod) float64 {
	if p.Curve.Period > 0 && !p.Curve.Endless() {
		return p.Curve.Size
	}
	return 0
}
