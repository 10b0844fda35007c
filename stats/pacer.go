package stats

import (
	"time"

	"github.com/evictd/evictd/internal/sys/trend"
)

// restFactor keeps a measurement that nobody waits for to a third of the time.
const restFactor = 2

// pacer spaces out the runs of one slow measurement, of which one at most is in flight.
type pacer struct {
	busy         bool
	began, ended Instant
}

func (l *pacer) due(now Instant, maxAge time.Duration) bool {
	rest := l.ended.Sub(l.began) * restFactor
	return !l.busy && (l.began == 0 || now.Sub(l.began) >= max(maxAge, trend.ShortestSpan+time.Millisecond) && (maxAge == 0 || now.Sub(l.ended) >= rest))
}

// start reports whether a measurement is due, and if so marks it as begun.
func (l *pacer) start(now Instant, maxAge time.Duration) bool {
	due := l.due(now, maxAge)
	l.busy = l.busy || due
	return due
}

// finish ends a measurement, and reports whether it followed the one before
// closely enough for the two to give a present rate.
func (l *pacer) finish(began Instant) (follows bool) {
	follows = l.ended != 0 && began.Sub(l.ended) <= trend.SustainedWindow+l.ended.Sub(l.began)*restFactor
	l.busy, l.began, l.ended = false, began, Now()
	return follows
}
