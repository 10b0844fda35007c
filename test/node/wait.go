package node

import (
	"fmt"
	"os"
	"strconv"
	"time"
)

// SlowdownEnv holds a whole number by which deadlines are multiplied, for emulated machines.
const SlowdownEnv = "EVICTD_TEST_SLOWDOWN"

// Slowdown is how many times slower than real hardware this machine is taken to be. Divide
// rates by it where the agent must win a race.
func Slowdown() int {
	factor, _ := strconv.Atoi(os.Getenv(SlowdownEnv))
	return max(factor, 1)
}

// Scaled stretches a duration by the Slowdown.
func Scaled(d time.Duration) time.Duration { return d * time.Duration(Slowdown()) }

// Patience is how long the harness waits for anything.
func Patience() time.Duration { return Scaled(30 * time.Second) }

// Eventually polls check until it returns nil, and returns its last error if Patience runs out.
func Eventually(check func() error) error { return Within(Patience(), check) }

// Within is Eventually with a limit of the caller's, which is not scaled.
func Within(limit time.Duration, check func() error) error {
	deadline := time.Now().Add(limit)
	for pause := time.Millisecond; ; pause = min(2*pause, Scaled(20*time.Millisecond)) {
		err := check()
		if err == nil {
			return nil
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("after %v: %w", limit, err)
		}
		time.Sleep(pause)
	}
}

// Throughout polls check for the whole period, which is not scaled, and returns its first error.
func Throughout(period time.Duration, check func() error) error {
	start := time.Now()
	for {
		if err := check(); err != nil {
			return fmt.Errorf("after %v: %w", time.Since(start).Round(time.Millisecond), err)
		}
		if time.Since(start) > period {
			return nil
		}
		time.Sleep(Scaled(20 * time.Millisecond))
	}
}
