package scenario

import (
	"fmt"
	"math"
	"time"
)

// Shape is a kind of workload.
type Shape string

// The shapes. A recorded program's shape is its name in the folder traces.
const (
	Steady   Shape = ""
	Ramp     Shape = "ramp to a plateau"
	SlowLeak Shape = "slow leak"
	FastLeak Shape = "fast leak"
	Stairs   Shape = "leak in steps"
	Sawtooth Shape = "sawtooth"
	Burst    Shape = "single burst"
	Periodic Shape = "periodic bursts"
)

// Curve is what a workload takes beyond its base, at each time in its life.
type Curve struct {
	Shape Shape
	Onset time.Duration
	// Size is reached in Rise. A leak goes on at that pace, and a burst is held for Hold.
	Size       float64
	Rise, Hold time.Duration
	// Period is that of a shape that repeats.
	Period time.Duration
	// trace has the samples of a recorded program, as shares of their peak.
	trace []float64
}

// At returns the amount at a time.
func (c *Curve) At(t time.Duration) float64 {
	if t -= c.Onset; t <= 0 || c.Shape == Steady {
		return 0
	}
	var cycles time.Duration
	if c.Period > 0 {
		cycles, t = t/c.Period, t%c.Period
	}
	risen := float64(t) / float64(c.Rise)
	switch c.Shape {
	case SlowLeak, FastLeak:
		return c.Size * risen
	case Ramp, Sawtooth:
		return c.Size * min(risen, 1)
	case Stairs:
		return c.Size * (float64(cycles) + min(risen, 1))
	case Burst, Periodic:
		if t > c.Rise+c.Hold {
			return 0
		}
		return c.Size * min(risen, 1)
	default:
		position := min(risen, 1) * float64(len(c.trace)-1)
		before, after := c.trace[int(position)], c.trace[int(math.Ceil(position))]
		return c.Size * (before + (after-before)*(position-math.Floor(position)))
	}
}

// Endless reports whether the amount has no bound.
func (c *Curve) Endless() bool {
	return c.Shape == SlowLeak || c.Shape == FastLeak || c.Shape == Stairs
}

// Describe puts the curve in words, with the given way to write an amount.
func (c *Curve) Describe(amount func(float64) string) string {
	if c.Shape == Steady {
		return "steady"
	}
	text := fmt.Sprintf("%s from %.1fs: %s in %.2fs", c.Shape, c.Onset.Seconds(), amount(c.Size), c.Rise.Seconds())
	if c.Hold > 0 {
		text += fmt.Sprintf(", held for %.1fs", c.Hold.Seconds())
	}
	if c.Period > 0 {
		text += fmt.Sprintf(", every %.1fs", c.Period.Seconds())
	}
	return text
}
