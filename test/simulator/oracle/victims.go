package oracle

import (
	"cmp"
	"slices"
	"time"
)

// fewest counts the runaways, and the pods that relief takes beside them.
func (m *moment) fewest() int {
	runaways := m.runaways()
	return len(runaways) + len(m.relievers(runaways))
}

// relievers returns the fewest pods that end the shortage for the horizon, beside those evicted. It is
// nil if none is needed, or no set would do.
func (m *moment) relievers(evicted []*prospect) []*prospect {
	candidates := slices.DeleteFunc(slices.Clone(m.pods), func(p *prospect) bool {
		return !p.Evictable() || p.Unreadable || p.KeptGrowth && p.peak > 0 || slices.Contains(evicted, p)
	})
	slices.SortStableFunc(candidates, func(a, b *prospect) int { return cmp.Compare(b.frees+max(b.lasting, 0), a.frees+max(a.lasting, 0)) })
	for n := range len(candidates) + 1 {
		if m.missing(slices.Concat(evicted, candidates[:n]), lastingGrowth) <= 0 {
			return slices.Clip(append([]*prospect(nil), candidates[:n]...))
		}
	}
	return nil
}

// whyNeedless returns "" for a victim that was needed, and says whether it was as a runaway.
func (m *moment) whyNeedless(life *Life, later []*Life) (why string, runaway bool) {
	victim := m.pods[slices.IndexFunc(m.pods, func(p *prospect) bool { return p.Life == life })]
	if others := m.runaways(victim)[1:]; !m.exhausts(append(others, victim)) && m.exhausts(others) {
		return "", true
	}
	if m.available > m.Threshold+m.Noise {
		return "there was no shortage, and it would not have exhausted the resource", false
	}

	// A pod may grow up to its request, and those above theirs make room for it.
	byRight := func(p *prospect) bool { return (victim.above() || m.terminating(victim)) && !p.above() && !p.Host }
	others := m.goingBeside(victim, later, byRight)

	// Below a hard threshold, getting back above that one is enough.
	var beyondHard float64
	if m.Grace > 0 && m.available < m.Threshold/2+m.Noise {
		beyondHard = m.Threshold / 2
	}
	if m.missing(append(others, victim), func(p *prospect) float64 {
		if byRight(p) {
			return min(p.lasting, 0)
		}
		return p.lasting
	}) > beyondHard+m.Noise {
		return "the shortage came back within the horizon, or never ended", false
	}
	// That is done one pod at a time and in rank order, however far the pod goes on to grow.
	makesRoom := slices.ContainsFunc(m.pods, func(p *prospect) bool {
		return byRight(p) && p.peak > 0 && p.gained >= m.Threshold-beyondHard-m.available
	})
	if !makesRoom && m.missing(slices.DeleteFunc(slices.Clone(others), byRight), peakGrowth) < -m.Noise {
		return "the pods that had to go anyway were enough", false
	}
	ahead := slices.DeleteFunc(slices.Clone(m.pods), func(p *prospect) bool { return !m.clearlyAhead(p, victim) })
	if (victim.gained <= m.Noise || swing(victim.Pod) > 0) && m.missing(ahead, peakGrowth) < -m.Noise {
		return "it had not grown, and pods that rank before it were enough", false
	}
	return "", false
}

// goingBeside returns the pods that go even with the victim gone: the runaways, and the later victims of
// the same trouble. A runaway whose growth stays goes only at the last moment, so no relief outlasts it.
func (m *moment) goingBeside(victim *prospect, later []*Life, byRight func(*prospect) bool) []*prospect {
	after := *m
	after.available += victim.frees
	runaways := after.runaways(victim)[1:]
	return slices.DeleteFunc(slices.Clone(m.pods), func(p *prospect) bool {
		if slices.Contains(runaways, p) && !byRight(p) {
			return p.KeptGrowth
		}
		return !slices.Contains(later, p.Life) || p.Incident != victim.Incident || m.troubleBeginsBy(p.ChosenAt)
	})
}

// troubleBeginsBy reports whether something that nobody could foresee happens between now and then.
func (m *moment) troubleBeginsBy(then time.Duration) bool {
	return slices.ContainsFunc(m.pods, func(p *prospect) bool {
		return p.Curve.Onset+p.Epoch > m.now && p.Curve.Onset+p.Epoch < then || p.DeletedAt > m.now && p.DeletedAt < then
	})
}

func (m *moment) terminating(p *prospect) bool { return p.DeletedAt != 0 && p.DeletedAt <= m.now }

// clearlyAhead leaves out the order by size, and pods that the contender could not have taken.
func (m *moment) clearlyAhead(p, of *prospect) bool {
	if !p.Evictable() || p.Unreadable || p.Refuses && m.Grace > 0 || p.ChosenAt != 0 && p.ChosenAt < m.now || m.terminating(of) {
		return false
	}
	if p.above() != of.above() {
		return p.above()
	}
	return p.Priority < of.Priority
}
