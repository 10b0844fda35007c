// Package features finds which of the kernel's features this process lacks, why, and what is lost without each.
// It changes nothing, and no lack stops the agent.
package features

import (
	"context"
	"fmt"

	"github.com/evictd/evictd/cgroups"
)

// Cause says where the remedy for a gap lies.
type Cause string

// The causes.
const (
	Kernel     Cause = "kernel"
	Seccomp    Cause = "seccomp"
	Capability Cause = "capability"
	Unknown    Cause = "unknown"
)

// Gap is a feature that this process cannot use.
type Gap struct {
	Feature string `json:"feature"`
	Cause   Cause  `json:"cause"`
	Why     string `json:"why"`
	// Needed means that evictions fail without the feature. Otherwise the agent only does less, or is slower.
	Needed bool `json:"needed"`
	// Lost is what goes with the feature.
	Lost string `json:"lost"`
}

func (g Gap) String() string {
	return fmt.Sprintf("cannot use %s, as %s. Without it, %s", g.Feature, g.Why, g.Lost)
}

// Probe is one look at the kernel. It is safe for concurrent use.
type Probe struct {
	done     chan struct{}
	gaps     []Gap
	watchErr error
}

// Start returns a probe that has finished, unless a seccomp filter is in force. Then it takes another process, for
// which the caller need not wait.
func Start(ctx context.Context) *Probe {
	self, p := readProcess(), &Probe{done: make(chan struct{})}
	finish := func(results []result) {
		p.gaps, p.watchErr = append(self.gaps(results), cgroupGaps(cgroups.DefaultMount, "/proc/pressure/memory")...), lethalToWatch(results)
		close(p.done)
	}
	if self.filtered {
		go func() { finish(tryInChildren(ctx)) }()
		return p
	}
	var results []result
	for _, c := range calls {
		results = append(results, result{errno: c.try()})
	}
	finish(results)
	return p
}

// Wait returns the gaps, and never nil.
func (p *Probe) Wait() []Gap {
	<-p.done
	return p.gaps
}

// Gaps returns nil until the probe has finished, and for a nil probe.
func (p *Probe) Gaps() []Gap {
	if p == nil {
		return nil
	}
	select {
	case <-p.done:
		return p.gaps
	default:
		return nil
	}
}

// BeforeWatching calls next, at once if it can, with an error if watching writes would be the death of this process.
// A nil probe knows of none.
func (p *Probe) BeforeWatching(next func(error)) {
	switch {
	case p == nil:
		next(nil)
	case p.Gaps() != nil:
		next(p.watchErr)
	default:
		go func() {
			<-p.done
			next(p.watchErr)
		}()
	}
}

// Warnings describes the gaps that make evictions fail.
func Warnings(gaps []Gap) (warnings []string) {
	for _, gap := range gaps {
		if gap.Needed {
			warnings = append(warnings, gap.String())
		}
	}
	return warnings
}
