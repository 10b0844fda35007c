package gc

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func newHostWithMinimumAge(t *testing.T, images ...Image) *fakeHost {
	h := newFakeHost(t, 100, "")
	h.images = images
	for i, image := range images {
		images[i].Names = []string{"registry.example/" + image.ID + ":1"}
	}
	h.change(func(p *Policy) { p.MinImageAge = 2 * time.Minute })
	return h
}

func TestYoungImageGoesAfterAllOtherGarbageAndOnlyUnderPressure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		now := time.Now()
		h := newHostWithMinimumAge(t,
			Image{ID: "young", Bytes: 50, Pulled: now.Add(-time.Minute)}, Image{ID: "local", Bytes: 50, Pulled: now.Add(-time.Minute), Local: true},
			Image{ID: "small", Bytes: 1, Pulled: now.Add(-61 * time.Second)}, Image{ID: "used", Bytes: 20, Pulled: now.Add(-time.Hour), Used: now},
		)
		go h.Run(t.Context())
		time.Sleep(30 * time.Second)
		h.wantAsked(t, "")
		if !h.reclaim(t, 160) {
			t.Error("it does not ask to be called again before an eviction")
		}
		h.wantAsked(t, "used")
		h.reclaim(t, 999)
		h.wantAsked(t, "used")
		h.reclaim(t, 160)
		h.reclaim(t, 200)
		h.wantAsked(t, "used young")
	})
}

func TestImageThatHasJustArrivedIsGivenTimeToBeUsed(t *testing.T) {
	for used, want := range map[bool]string{false: "a", true: ""} {
		synctest.Test(t, func(t *testing.T) {
			h := newHostWithMinimumAge(t, Image{ID: "a", Bytes: 50})
			time.AfterFunc(arrivalGrace-time.Millisecond, func() {
				h.mu.Lock()
				defer h.mu.Unlock()
				h.images[0].InUse = used
			})
			began := time.Now()
			if h.reclaim(t, 140); time.Since(began) > arrivalGrace+longQuiet {
				t.Errorf("an eviction waited for %s", time.Since(began))
			}
			h.wantAsked(t, want)
		})
	}
}

func TestEvictionDoesNotWaitForAYoungImageThatCannotHelp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h, began := newHostWithMinimumAge(t, Image{ID: "a", Bytes: 10}), time.Now()
		if more := h.reclaim(t, 140); more || time.Since(began) > 0 {
			t.Errorf("after %s there is more to take: %t", time.Since(began), more)
		}
	})
}

func TestMarksLeaveAnImageBetweenTwoOfItsContainers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHostWithMinimumAge(t, Image{ID: "a", Bytes: 100, Pulled: time.Now().Add(-time.Hour), Used: time.Now()})
		go h.Run(t.Context())
		time.Sleep(recentUse - time.Second)
		h.wantAsked(t, "")
		time.Sleep(time.Minute)
		h.wantAsked(t, "a")
	})
}

func TestOnlyAnOldStageGoesBeforeAPod(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newFakeHost(t, 100, "")
		h.images = []Image{{ID: "cached", Bytes: 50, Stage: true, Created: time.Now().Add(-2 * longestBuild)}, {ID: "new", Bytes: 50, Stage: true, Created: time.Now()}}
		go h.Run(t.Context())
		time.Sleep(time.Minute)
		h.Collect(t.Context(), false, func(Item) {})
		h.wantAsked(t, "")
		h.reclaim(t, 190)
		h.reclaim(t, 190)
		h.wantAsked(t, "cached")
	})
}

func TestYoungImageGoesOnlyIfItCanBePulledAgain(t *testing.T) {
	answer := func(err error) func(context.Context) error { return func(context.Context) error { return err } }
	for name, c := range map[string]struct {
		change func(*Image)
		want   string
	}{
		"pulled":                          {func(*Image) {}, "a"},
		"confirmed":                       {func(i *Image) { i.Confirm = answer(nil) }, "a"},
		"unconfirmed":                     {func(i *Image) { i.Confirm = answer(errors.New("not found")) }, ""},
		"local":                           {func(i *Image) { i.Local = true }, ""},
		"nameless":                        {func(i *Image) { i.Names = nil }, ""},
		"build cache":                     {func(i *Image) { i.Names, i.BuildCache = nil, true }, "a"},
		"loaded by its ID during a build": {func(i *Image) { i.Names, i.Stage, i.Created = nil, true, time.Now().Add(-2*longestBuild) }, ""},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				h := newHostWithMinimumAge(t, Image{ID: "a", Bytes: 50, Pulled: time.Now().Add(-time.Minute)})
				c.change(&h.images[0])
				h.change(func(p *Policy) { p.LocalImages, p.BuildCache = true, true })
				h.reclaim(t, 140)
				h.wantAsked(t, c.want)
			})
		})
	}
}
