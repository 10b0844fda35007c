package main

import (
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"
)

const tick = 2 * time.Millisecond

var page = int64(os.Getpagesize())

// appetite takes one resource according to a plan.
type appetite struct {
	plan
	// take is asked for multiples of grain, and for no more than bite at once.
	take        func(count int64) error
	grain, bite int64
	held        int64
}

// growTo takes until target is held, at rate each second or, if that is 0, flat out. When the
// resource runs out it says so and stops, keeping what it has.
func (a *appetite) growTo(target, rate int64) error {
	last, due := time.Now(), 0.0
	for a.held < target {
		count := min(a.bite, target-a.held)
		if rate > 0 {
			now := time.Now()
			// Time lost while frozen or starved is not made up for with a burst.
			due = min(due+float64(rate)*now.Sub(last).Seconds(), max(float64(rate)/10, float64(2*a.grain)))
			last = now
			count = min(count, int64(due)/a.grain*a.grain)
		}
		count = (count + a.grain - 1) / a.grain * a.grain
		if count > 0 {
			if err := a.take(count); err != nil {
				return reportExhaustion(err)
			}
			a.held += count
			due -= float64(count)
		}
		if rate > 0 && count < a.bite {
			time.Sleep(tick)
		}
	}
	return nil
}

// reportExhaustion prints the line for an error that tests provoke, and returns any other.
func reportExhaustion(err error) error {
	switch {
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		fmt.Println("no space")
	case errors.Is(err, errFork):
		fmt.Println("fork failed")
	default:
		return err
	}
	return nil
}
