package kubelet

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/evictd/evictd/internal/sys/wait"
)

// follow returns a function that lets time pass, and then gives the latest findings.
func follow(t *testing.T, h *host, finder Finder, again wait.Signal) func(time.Duration) Findings {
	var latest atomic.Pointer[Findings]
	latest.Store(&Findings{Pending: true})
	go finder.Follow(t.Context(), func() string { return h.root }, again, func(f Findings) { latest.Store(&f) })
	return func(d time.Duration) Findings {
		time.Sleep(d)
		synctest.Wait()
		return *latest.Load()
	}
}

func TestRestartIsNoticedAndAHealthyKubeletIsLeftAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h, again := newHost(t), wait.NewSignal()
		after := follow(t, h, h.finder(), again)
		want(t, after(0), "", "", "no kubelet")

		h.write("/k.yaml", "first")
		h.start(7, "kubelet --config=/k.yaml --root-dir=/a")
		want(t, after(2*restartInterval), "/a", "first", "")
		before := h.attempts()
		if after(2 * longestRetry); h.attempts() != before {
			t.Errorf("a healthy kubelet was asked %d times", h.attempts()-before)
		}

		h.stop(7)
		want(t, after(restartInterval), "/a", "first", "no kubelet")
		h.write("/k.yaml", "second")
		h.start(8, "kubelet --config=/k.yaml --root-dir=/b")
		want(t, after(2*restartInterval), "/b", "second", "")

		h.answer("effective")
		again.Send()
		want(t, after(0), "/b", "effective second", "")
	})
}

func TestUnseenKubeletIsFollowedByItsSocket(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHost(t)
		h.answer("first")
		after := follow(t, h, h.finder(), nil)
		want(t, after(0), "", "first", "")
		h.answer("second")
		want(t, after(time.Minute), "", "first", "")
		h.write("/pod-resources/kubelet.sock", "")
		want(t, after(restartInterval), "", "second", "")
	})
}

func TestKubeletThatHangsDoesNotHoldUpItsFiles(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHost(t)
		h.start(7, "kubelet")
		finder := h.finder()
		finder.Ask = func(ctx context.Context, _ []byte) (*File, error) {
			<-ctx.Done()
			return nil, ctx.Err()
		}
		want(t, follow(t, h, finder, nil)(0), DefaultRootDir, "", "")
	})
}

func TestFindingsTellOfAnAnswerThatIsToComeOrHasGone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h, answers := newHost(t), make(chan *File)
		h.start(7, "kubelet")
		finder := h.finder()
		finder.Ask = func(ctx context.Context, _ []byte) (*File, error) {
			select {
			case answer := <-answers:
				return answer, nil
			case <-ctx.Done():
				return nil, ctx.Err()
			}
		}
		after, answer := follow(t, h, finder, nil), &File{}
		if !after(0).Early {
			t.Error("the findings are final before the kubelet has answered")
		}
		answers <- answer
		for pid := 7; pid < 9; pid++ {
			h.stop(pid)
			h.start(pid+1, "kubelet")
			if found := after(time.Minute); found.Early || found.Configz != nil || found.FormerConfigz != answer {
				t.Errorf("beside a new kubelet that does not answer: %+v", found)
			}
		}
	})
}
