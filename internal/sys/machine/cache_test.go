package machine

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestHungReadIsWaitedForOnceAndNeverRepeated(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		defer results.Clear()
		resume := make(chan struct{})
		var reads atomic.Int32
		read := func() int32 {
			<-resume
			return reads.Add(1)
		}
		var waited time.Duration
		for range 100 {
			began := time.Now()
			if got := cached("hung", read); got != 0 {
				t.Fatalf("got %d from a read that hangs", got)
			}
			waited += time.Since(began)
			time.Sleep(2 * maxAge) // The clock is synctest's.
		}
		if other := cached("other", func() int { return 7 }); waited != readTimeout || other != 7 {
			t.Errorf("waited %s, and got %d for another key", waited, other)
		}
		close(resume)
		synctest.Wait()
		if got := cached("hung", read); got != 1 || reads.Load() != 1 {
			t.Errorf("got %d after %d reads, want one read", got, reads.Load())
		}
		time.Sleep(2 * maxAge)
		if got := cached("hung", read); got != 2 {
			t.Errorf("got %d, want a fresh read", got)
		}
	})
}
