package gc

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/sys/wait"
	"github.com/evictd/evictd/stats"
)

// fakeHost is a store on a disk of 1000 bytes. It fails to remove the image called "stuck".
type fakeHost struct {
	*Collector
	// takes is how long a removal takes, and lag how long after it the bytes come back.
	takes, lag time.Duration
	listTakes  time.Duration

	mu            sync.Mutex
	images        []Image
	available     int64
	hung, kubelet bool
	packed        bool
	incomplete    error
	asked         []string
}

func newFakeHost(t *testing.T, available int64, ids string) *fakeHost {
	h := &fakeHost{available: available}
	for id := range strings.FieldsSeq(ids) {
		h.images = append(h.images, Image{ID: id, Bytes: 20})
	}
	usage, err := OpenUsage(t.TempDir())
	check(t, err)
	h.Collector = NewCollector(t.Context(), Config{
		Sources: []Source{{Name: "fake", Store: h, Check: func() error { return nil }}}, Usage: usage, Log: slog.New(slog.DiscardHandler), MakeRoom: func() {}, Record: func(Item) {},
		Settings: func() Settings {
			return Settings{Policy: Policy{HighPercent: 85, LowPercent: 80, ImagePeriod: time.Second, ContainerPeriod: time.Minute}}
		},
		Outlook: func(uint64, eviction.Resource) (int64, stats.Trend) { return 0, stats.Trend{} },
		Measure: func(context.Context, string) (stats.Filesystem, error) {
			h.mu.Lock()
			defer h.mu.Unlock()
			return stats.Filesystem{Device: 1, Bytes: stats.Reading{Time: 1, Available: h.available, Capacity: 1000}}, nil
		},
	})
	return h
}

func (h *fakeHost) Inventory(ctx context.Context) (Inventory, error) {
	if h.hung {
		<-ctx.Done()
	}
	if h.listTakes > 0 {
		wait.Sleep(ctx, h.listTakes)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	return Inventory{ImageDirectory: "/", ContainerDirectory: "/", Images: slices.Clone(h.images), Kubelet: h.kubelet, Packed: h.packed, Incomplete: h.incomplete}, ctx.Err()
}

func (*fakeHost) RemoveContainer(context.Context, Container) error { return nil }

func (h *fakeHost) RemoveImage(_ context.Context, image Image) error {
	time.Sleep(h.takes)
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.asked = append(h.asked, image.ID); image.ID == "stuck" {
		return errors.New("conflict")
	}
	h.images = slices.DeleteFunc(h.images, func(other Image) bool { return other.ID == image.ID })
	time.AfterFunc(h.lag, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.available += image.Bytes
	})
	return nil
}

func (h *fakeHost) wantAsked(t *testing.T, want string) {
	t.Helper()
	h.mu.Lock()
	defer h.mu.Unlock()
	if got := strings.Join(h.asked, " "); got != want {
		t.Errorf("asked to remove %q, want %q", got, want)
	}
}

// change alters the policy, before any sweep.
func (h *fakeHost) change(alter func(*Policy)) {
	settings := h.Settings()
	alter(&settings.Policy)
	h.Settings = func() Settings { return settings }
}

func (h *fakeHost) reclaim(t *testing.T, target int64) bool {
	return h.Reclaim(t.Context(), []Goal{{Device: 1, Signal: eviction.NodeFsAvailable, Amount: target}})
}

func TestBytesThatComeBackLateAreWaitedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newFakeHost(t, 100, "a b c")
		h.lag = 300 * time.Millisecond
		if first, second := h.reclaim(t, 120), h.reclaim(t, 120); !first || !second {
			t.Error("it does not say that garbage is left")
		}
		h.wantAsked(t, "a")
		if h.reclaim(t, 999); h.reclaim(t, 999) {
			t.Error("it says that garbage is left")
		}
	})
}

func TestFailedRemovalIsRetriedWithBackoff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newFakeHost(t, 100, "stuck z")
		go h.Run(t.Context())
		time.Sleep(time.Minute)
		h.wantAsked(t, "stuck z stuck stuck")
	})
}

func TestKubeletsStoreIsCollectedOnlyUnderPressure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newFakeHost(t, 100, "a b")
		h.kubelet = true
		go h.Run(t.Context())
		time.Sleep(time.Hour)
		h.wantAsked(t, "")
		h.reclaim(t, 110)
		h.wantAsked(t, "a")
	})
}

func TestPressureWaitsForOneRemovalOnlyAndTheRestGoesOnAfterIt(t *testing.T) {
	for want, other := range map[string]func(context.Context, *fakeHost){
		"a b c d e":     func(ctx context.Context, h *fakeHost) { h.Run(ctx) },
		"a b c d e f g": func(ctx context.Context, h *fakeHost) { h.Collect(ctx, false, func(Item) {}) },
	} {
		synctest.Test(t, func(t *testing.T) {
			h := newFakeHost(t, 100, "a b c d e f g")
			h.takes = time.Second
			go other(t.Context(), h)
			time.Sleep(time.Second / 2)
			h.reclaim(t, 160)
			h.wantAsked(t, "a b c")
			time.Sleep(time.Minute)
			h.wantAsked(t, want)
		})
	}
}

func TestHungDaemonCostsOneShortWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h, began := newFakeHost(t, 100, "a"), time.Now()
		h.hung = true
		go h.Run(t.Context())
		synctest.Wait()
		if first, second := h.reclaim(t, 999), h.reclaim(t, 999); first || second || h.MayHaveGarbage() || time.Since(began) > 5*time.Second || len(h.Warnings()) != 1 {
			t.Errorf("after %s the warnings are %q", time.Since(began), h.Warnings())
		}
	})
}

func TestSlowDaemonIsGivenLongerUpToABound(t *testing.T) {
	for takes, want := range map[time.Duration]string{20 * time.Second: "a", time.Minute: ""} {
		synctest.Test(t, func(t *testing.T) {
			h := newFakeHost(t, 100, "a")
			h.listTakes = takes
			for range 6 {
				h.reclaim(t, 999)
				time.Sleep(hungBackoff)
			}
			h.wantAsked(t, want)
		})
	}
}

func TestReclaimTakesOnlyWhatMayGoAndNoMoreThanItNeeds(t *testing.T) {
	for seed := range uint64(100) {
		synctest.Test(t, func(t *testing.T) {
			random, h := rand.New(rand.NewPCG(seed, 0)), newFakeHost(t, 0, "")
			target, available := random.Int64N(300), int64(0)
			var want []string
			for i := range random.IntN(20) {
				kind := random.IntN(8)
				image := Image{
					ID: fmt.Sprint(i), Bytes: 300/pressureShare + random.Int64N(60), Used: time.Now().Add(time.Duration(i - 100)),
					InUse: kind == 0, Pinned: kind == 1, Local: kind == 2, BuildCache: kind == 3, MaybeInUse: kind == 4,
				}
				if h.images = slices.Insert(h.images, random.IntN(i+1), image); kind > 4 && available < target {
					want, available = append(want, image.ID), available+image.Bytes
				}
			}
			h.reclaim(t, target)
			h.wantAsked(t, strings.Join(want, " "))
		})
	}
}

func TestSlowDiskIsWaitedForOnlyWithAGoalAndHoldsUpNoPressure(t *testing.T) {
	original := settleDisk
	defer func() { settleDisk = original }()
	synctest.Test(t, func(t *testing.T) {
		waits := make(chan struct{}, 10)
		settleDisk = func(ctx context.Context, _ int64, _ string) bool {
			waits <- struct{}{}
			wait.Sleep(ctx, 3*preemptTimeout)
			return false
		}
		if newFakeHost(t, 900, "a").Collect(t.Context(), false, func(Item) {}); len(waits) > 0 {
			t.Fatal("a sweep with no goal waited for the disk")
		}
		h := newFakeHost(t, 100, "a b")
		go h.Run(t.Context())
		<-waits
		if h.reclaim(t, 140); len(h.Warnings()) > 0 {
			t.Errorf("the warnings are %q", h.Warnings())
		}
		h.wantAsked(t, "a b")
	})
}

func TestDryRunCountsAKubeletsUnusedImagesAsAvailable(t *testing.T) {
	for keepsAll, want := range map[bool]int64{false: 140, true: 100} {
		synctest.Test(t, func(t *testing.T) {
			h := newFakeHost(t, 100, "a b used")
			h.images[2].InUse, h.kubelet = true, true
			settings := h.Settings()
			settings.DryRun, settings.KubeletKeepsImages = true, keepsAll
			h.Settings = func() Settings { return settings }
			h.sources[0].KubeletPolicy = func() Policy { return settings.Policy }
			if !h.Pending() {
				t.Error("it does not wait for the first inventory")
			}
			go h.Run(t.Context())
			synctest.Wait()
			disks := []stats.Filesystem{{Device: 1}, {Device: 2}}
			for i := range disks {
				disks[i].Bytes = stats.Reading{Time: 1, Available: 100, Capacity: 1000}
			}
			if h.PretendCollected(disks, func(int64) int64 { return 1 }); h.Pending() || disks[0].Bytes.Available != want || disks[1].Bytes.Available != 100 {
				t.Errorf("pending %t with %+v, want %d available on the first", h.Pending(), disks, want)
			}
			h.wantAsked(t, "")
		})
	}
}
