package oracle

import (
	"math"
	"slices"
	"time"

	"github.com/evictd/evictd/test/simulator/scenario"
)

const sampleStep = 50 * time.Millisecond

// moment is the node at one time, with the future of all growth that has begun by then.
type moment struct {
	*scenario.Scenario
	now       time.Duration
	available float64
	pods      []*prospect
}

// prospect is a live pod and its future.
type prospect struct {
	*Life
	held, frees float64
	// gained is how much more it holds than a little while ago.
	gained float64
	// gains is what it will have gained at each sample of the horizon. It is nil for a steady pod.
	gains []float64
	// peak is the most of that, and lasting its mean over the horizon's last minute.
	peak, lasting float64
}

func (p *prospect) above() bool { return p.held > p.Request }

// horizon is how long relief must last, as the design has it.
func horizon(of scenario.Resource) time.Duration {
	if of == scenario.Disk {
		return time.Hour
	}
	return 10 * time.Minute
}

// samples are the times ahead at which the future is looked at: closely for two minutes, in which every
// swing and burst shows, then sparsely.
func samples(horizon time.Duration) (ahead []time.Duration) {
	for t := time.Duration(0); t < 2*time.Minute; t += sampleStep {
		ahead = append(ahead, t)
	}
	for t := 2 * time.Minute; t < horizon-time.Minute; t += horizon / 997 {
		ahead = append(ahead, t)
	}
	for t := horizon - time.Minute; t < horizon; t += sampleStep {
		ahead = append(ahead, t)
	}
	return ahead
}

// at works out what is available if that is given as negative.
func (e Episode) at(now time.Duration, available float64) *moment {
	m := &moment{Scenario: e.Scenario, now: now, available: e.Capacity}
	ahead := samples(horizon(e.Resource))
	for _, life := range e.Lives {
		if life.Born > now {
			continue
		}
		if end := life.end(); end < now {
			_, kept := life.Use(life.Clock(end))
			m.available -= kept
			continue
		}
		own := life.Clock(now)
		held, kept := life.Use(own)
		earlier, _ := life.Use(own - passingTime)
		p := &prospect{Life: life, held: held, frees: held - kept, gained: held - earlier}
		if life.Curve.Shape != scenario.Steady && life.Curve.Onset <= own {
			p.gains = make([]float64, len(ahead))
			for i, t := range ahead {
				later, _ := life.Use(own + t)
				p.gains[i] = later - held
			}
			p.peak = slices.Max(p.gains)
			lastMinute := p.gains[len(ahead)-int(time.Minute/sampleStep):]
			for _, gain := range lastMinute {
				p.lasting += gain / float64(len(lastMinute))
			}
		}
		m.available, m.pods = m.available-held, append(m.pods, p)
	}
	if available >= 0 {
		m.available = available
	}
	return m
}

// end is when the pod stopped growing for good.
func (l *Life) end() time.Duration {
	end := time.Duration(math.MaxInt64)
	for _, t := range []time.Duration{l.DiedAt, l.EndsAt} {
		if t != 0 {
			end = min(end, t)
		}
	}
	return end
}

// exhausts reports whether the node would run out within the horizon, with all but the stopped growing.
// Endless growth that cannot be evicted is left out, as it makes no other pod a runaway.
func (m *moment) exhausts(stopped []*prospect) bool {
	var total []float64
	for _, p := range m.pods {
		if p.gains == nil || slices.Contains(stopped, p) || !p.Evictable() && p.Curve.Endless() {
			continue
		}
		if total == nil {
			total = make([]float64, len(p.gains))
		}
		for i, gain := range p.gains {
			total[i] += gain
		}
	}
	return total != nil && slices.Max(total) >= m.available
}

// runaways returns the fewest pods that must be stopped for the node to live, counting those given as
// stopped already.
func (m *moment) runaways(stopped ...*prospect) []*prospect {
	for m.exhausts(stopped) {
		var worst *prospect
		for _, p := range m.pods {
			if p.Evictable() && p.peak > 0 && !slices.Contains(stopped, p) && (worst == nil || p.peak > worst.peak) {
				worst = p
			}
		}
		if worst == nil {
			break
		}
		stopped = append(stopped, worst)
	}
	return stopped
}

// missing is what would be short of the threshold without the evicted, once the others have grown by
// the amounts given.
func (m *moment) missing(evicted []*prospect, growthOf func(*prospect) float64) float64 {
	short := m.Threshold - m.available
	for _, p := range m.pods {
		if slices.Contains(evicted, p) {
			short -= p.frees
		} else {
			short += growthOf(p)
		}
	}
	return short
}

func lastingGrowth(p *prospect) float64 { return p.lasting }
func peakGrowth(p *prospect) float64    { return p.peak }

// passes reports whether the shortage would be over soon with nobody evicted.
func (m *moment) passes() bool {
	for i := range int(passingTime / sampleStep) {
		available := m.available
		for _, p := range m.pods {
			if p.gains != nil {
				available -= p.gains[i]
			}
		}
		if available > m.Threshold+m.Noise {
			return true
		}
	}
	return false
}
