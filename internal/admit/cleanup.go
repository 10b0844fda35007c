package admit

import (
	"fmt"
	"slices"

	"github.com/evictd/evictd/admission"
	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/pod"
	"github.com/evictd/evictd/stats"
)

const (
	// maxCleanups bounds the allowances that one user can have at a time.
	maxCleanups    = 4
	reasonCleanups = "TooManyCleanups"
)

// cleanupVerdict lets a job in that is to make room: DiskPressure does not refuse it.
func (a *Admitter) cleanupVerdict(candidate pod.Pod, user uint32) admission.Verdict {
	if a.Queue.Cleanups(user) >= maxCleanups {
		return admission.Verdict{Reason: reasonCleanups, Message: fmt.Sprintf("You have %d clean-up jobs running, which is the limit. ", maxCleanups)}
	}
	if verdict := a.Cordon.admit(candidate); !verdict.Admit {
		return verdict
	}
	var others []eviction.Condition
	if seen := a.observed.Load(); seen != nil && stats.Now() < seen.expires {
		others = slices.DeleteFunc(slices.Clone(seen.conditions), func(c eviction.Condition) bool { return c.Type == eviction.DiskPressure })
	}
	return admission.Pressure(others, candidate)
}
