package eviction

import (
	"math"
	"math/bits"
	"time"
)

// sum adds amounts that are not negative, stopping at the largest int64.
func sum(a, b int64) int64 { return a + min(b, math.MaxInt64-a) }

// scale returns amount × numerator / denominator, from zero up to the largest int64.
func scale[T ~int64](amount int64, numerator, denominator T) int64 {
	high, low := bits.Mul64(uint64(max(amount, 0)), uint64(max(numerator, 0)))
	if denominator <= 0 || high >= uint64(denominator) {
		return math.MaxInt64
	}
	quotient, _ := bits.Div64(high, low, uint64(denominator))
	return int64(min(quotient, math.MaxInt64))
}

// usedIn is what a rate per second comes to over a period.
func usedIn(period time.Duration, rate int64) int64 { return scale(rate, period, time.Second) }

// timeToUse is how long an amount lasts at a rate per second.
func timeToUse(amount, rate int64) time.Duration {
	return time.Duration(scale(amount, int64(time.Second), rate))
}

// backoff doubles with each repeat.
func backoff(repeats int) time.Duration {
	const mostDoublings = 16 // Past longestBackoff, and short of an overflow.
	return min(firstBackoff<<min(max(repeats, 0), mostDoublings), longestBackoff)
}
