package queue

import (
	"context"
	"fmt"
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/sys/quantity"
)

// allowanceAge is the age at which a clean-up job is measured again.
const allowanceAge = 100 * time.Millisecond

// CleanupStarted holds a user's new pod to an allowance.
func (q *Queue) CleanupStarted(uid string, user uint32, allowance int64) {
	defer q.Due.Send()
	q.mu.Lock()
	defer q.mu.Unlock()
	if m := q.own(uid, user); m != nil {
		m.Role, m.allowance, q.dirty = roleCleanup, allowance, true
		q.save()
	}
}

// Cleanups counts a user's running clean-up jobs.
func (q *Queue) Cleanups(user uint32) (count int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for uid, m := range q.members {
		if entry, listed := q.Pods.Get(uid); listed && m.Role == roleCleanup && *entry.User == user {
			count++
		}
	}
	return count
}

// enforceAllowance counts more than a storage limit does: also what the job is seen to write outside its
// own directories, which is watched on any disk under pressure. It needs q.mu held.
func (q *Queue) enforceAllowance(ctx context.Context, m *member) {
	if m.Role != roleCleanup || m.condemned || q.Settings().DryRun || !m.entry.Pod.Evictable() {
		return
	}
	q.Monitor.MeasureDisk(m.UID, allowanceAge)
	var written int64
	for _, device := range q.Monitor.Summary().Pods[m.UID].Disk.Devices {
		written += device.Bytes.Amount
	}
	if written > m.allowance {
		q.evict(ctx, m, eviction.PodStorageLimit,
			fmt.Sprintf("The clean-up job wrote %s, and its allowance is %s. ", rounded(written), quantity.Format(m.allowance)))
	}
}

// rounded gives whole mebibytes, rounded up.
func rounded(bytes int64) string { return quantity.Format((bytes + 1<<20 - 1) &^ (1<<20 - 1)) }
