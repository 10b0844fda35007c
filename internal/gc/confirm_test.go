package gc

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/evictd/evictd/internal/sys/wait"
)

// doubt has the first image's registry give the answer after a while, and counts the questions.
func (h *fakeHost) doubt(takes time.Duration, answer error) *atomic.Int32 {
	var questions atomic.Int32
	h.images[0].Confirm = func(ctx context.Context) error {
		questions.Add(1)
		wait.Sleep(ctx, takes)
		return answer
	}
	return &questions
}

func TestHungRegistryHoldsUpNoRemovalAndOneEvictionBriefly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newFakeHost(t, 100, "a b")
		questions := h.doubt(10*time.Second, errors.New("timeout"))
		began := time.Now()
		if h.reclaim(t, 120); time.Since(began) > longQuiet {
			t.Errorf("the goal was met after %s", time.Since(began))
		}
		if more := h.reclaim(t, 999); more || time.Since(began) != pressureConfirmTimeout {
			t.Errorf("it gave up after %s, with more to give: %t", time.Since(began), more)
		}
		time.Sleep(time.Minute)
		began = time.Now()
		h.reclaim(t, 999)
		if synctest.Wait(); time.Since(began) > 0 || questions.Load() != 2 {
			t.Errorf("question %d was waited for %s", questions.Load(), time.Since(began))
		}
		h.wantAsked(t, "b")
	})
}

func TestImageGoesOnceItsRegistryConfirmsIt(t *testing.T) {
	for takes, want := range map[time.Duration]string{time.Second: "b a", 5 * time.Second: "b"} {
		synctest.Test(t, func(t *testing.T) {
			h := newFakeHost(t, 100, "a b")
			questions := h.doubt(takes, nil)
			h.reclaim(t, 999)
			h.wantAsked(t, want)
			time.Sleep(takes)
			h.reclaim(t, 999)
			if h.wantAsked(t, "b a"); questions.Load() != 1 {
				t.Errorf("the registry was asked %d times", questions.Load())
			}
		})
	}
}

func TestRegistryIsAskedOnlyWhenTheImageWouldGo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newFakeHost(t, 100, "a")
		questions := h.doubt(0, errors.New("unauthorized"))
		for i, target := range []int64{50, 999, 999} {
			if h.reclaim(t, target); int(questions.Load()) != min(i, 1) {
				t.Fatalf("%d questions after %d sweeps", questions.Load(), i+1)
			}
		}
		time.Sleep(time.Second)
		var told []Item
		h.Collect(t.Context(), false, func(item Item) { told = append(told, item) })
		if questions.Load() != 2 || len(told) != 1 || told[0].Outcome != Spared || !strings.HasSuffix(told[0].Why, "unauthorized") {
			t.Errorf("after %d questions, a sweep by hand told %+v", questions.Load(), told)
		}
		h.wantAsked(t, "")

		h.Settings = func() Settings { return Settings{Policy: Policy{LocalImages: true}} }
		h.reclaim(t, 999)
		h.wantAsked(t, "a")
	})
}

func TestRegistriesThatHangAreWaitedForTogether(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newFakeHost(t, 100, "a b c")
		h.doubt(time.Hour, nil)
		h.images[2].Confirm = h.images[0].Confirm
		h.doubt(firstRetry, errors.New("timeout"))
		h.images[1].Confirm = h.images[0].Confirm
		began, spared := time.Now(), 0
		if h.Collect(t.Context(), false, func(Item) { spared++ }); spared != 3 || time.Since(began) != confirmTimeout {
			t.Errorf("it told of %d images after %s", spared, time.Since(began))
		}
		h.wantAsked(t, "")
	})
}

func TestConfirmationDoesNotCoverANewTag(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newFakeHost(t, 100, "a")
		h.doubt(0, nil)
		h.Collect(t.Context(), true, func(Item) {})
		h.images[0].Names = []string{"app:mine"}
		h.doubt(0, errors.New("no such tag"))
		h.reclaim(t, 999)
		h.wantAsked(t, "")
	})
}
