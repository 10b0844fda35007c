package gc

import (
	"errors"
	"math"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/stats"
)

func TestImagesThatCannotHelpStayAndStatusSaysWhy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newFakeHost(t, 100, "")
		h.images = []Image{{ID: "a", Bytes: 2}, {ID: "b", Bytes: 3}}
		go h.Run(t.Context())
		time.Sleep(time.Minute)
		if warnings := h.Warnings(); len(warnings) != 1 || !strings.Contains(warnings[0], "high mark, but the unused images of fake (2) stay") {
			t.Errorf("the warnings are %q", warnings)
		}
		if more := h.reclaim(t, 200); more || !strings.Contains(h.Warnings()[0], "cannot help") {
			t.Errorf("there is more to take: %t, and the warnings are %q", more, h.Warnings())
		}
		h.wantAsked(t, "")

		// Once an eviction has freed most of it, they are enough to save the next pod.
		h.reclaim(t, 104)
		h.wantAsked(t, "a b")
	})
}

func TestWarningOfFutilityEndsWithTheShortage(t *testing.T) {
	for name, end := range map[string]func(*testing.T, *fakeHost){
		"room": func(_ *testing.T, h *fakeHost) {
			h.Notice([]stats.Filesystem{{Device: 1, Bytes: stats.Reading{Time: 1, Available: 900, Capacity: 1000}}})
		},
		"a reload":           func(_ *testing.T, h *fakeHost) { h.Resync() },
		"collection by hand": func(t *testing.T, h *fakeHost) { h.Collect(t.Context(), false, func(Item) {}) },
	} {
		synctest.Test(t, func(t *testing.T) {
			h := newFakeHost(t, 400, "a")
			h.reclaim(t, 900)
			h.Notice([]stats.Filesystem{{Device: 1, Bytes: stats.Reading{Time: 1, Available: 401, Capacity: 1000}}})
			before := h.Warnings()
			if end(t, h); len(before) != 1 || len(h.Warnings()) != 0 {
				t.Errorf("%s: the warnings were %q, and are %q", name, before, h.Warnings())
			}
		})
	}
}

func TestWhichRemovalsHelp(t *testing.T) {
	for name, c := range map[string]struct {
		sweep                     sweep
		signal                    eviction.Signal
		bytes, available, lacking int64
		want                      bool
	}{
		"marks, an eighth":         {bytes: 20, available: 500, lacking: 160, want: true},
		"marks, less":              {bytes: 19, available: 500, lacking: 160},
		"marks, a disk near full":  {bytes: 3, available: 24, lacking: 160, want: true},
		"pressure, a sixteenth":    {sweep: sweep{trigger: underPressure}, bytes: 10, available: 500, lacking: 160, want: true},
		"pressure, less":           {sweep: sweep{trigger: underPressure}, bytes: 9, available: 500, lacking: 160},
		"pressure, compressed":     {sweep: sweep{trigger: underPressure, inventory: Inventory{Packed: true}}, available: 500, lacking: 160, want: true},
		"last resort, a half":      {sweep: sweep{trigger: underPressure, lastResort: true}, bytes: 80, lacking: 160, want: true},
		"last resort, less":        {sweep: sweep{trigger: underPressure, lastResort: true}, bytes: 79, lacking: 160},
		"inodes":                   {signal: eviction.ImageFsInodesFree, available: 500, lacking: 160, want: true},
		"a goal that has been met": {bytes: 999, available: 500},
	} {
		reading := stats.Reading{Time: 1, Available: c.available}
		goal := Goal{Device: 1, Signal: eviction.ImageFsAvailable, Amount: c.available + c.lacking}
		if c.signal != "" {
			goal.Signal = c.signal
		}
		if got := c.sweep.helps(yield{true, c.bytes}, goal, stats.Filesystem{Device: 1, Bytes: reading, Inodes: reading}); got != c.want {
			t.Errorf("%s: it helps: %t", name, got)
		}
	}
}

func TestLayersOfImagesThatStayAreNotCounted(t *testing.T) {
	var staying layerTree
	staying.add(Image{Layers: []string{"os"}, Bytes: 100})
	staying.add(Image{Layers: []string{"os", "python", "app"}, Bytes: 150})
	staying.add(Image{Bytes: 999})
	for layers, want := range map[string]int64{"os tool": 30, "os python": -1, "os": -1, "other os": 130, "os python app more": 0, "": 130} {
		if bytes, own := staying.ownBytes(Image{Layers: strings.Fields(layers), Bytes: 130}); own != (want >= 0) || bytes != max(want, 0) {
			t.Errorf("%q has %d bytes, and a layer of its own: %t", layers, bytes, own)
		}
	}
}

func TestPackedLayersThatOnlyTheBaseHasHideNothingOfAnImage(t *testing.T) {
	var staying layerTree
	staying.add(Image{Layers: []string{"os"}, Bytes: 200, Unpacked: 100})
	for name, c := range map[string]struct {
		image Image
		want  int64
	}{
		"without the base's packed layer": {Image{Layers: []string{"os", "app"}, Bytes: 160, Unpacked: 130}, 60},
		"with it":                         {Image{Layers: []string{"os", "app"}, Bytes: 260, Unpacked: 130}, 60},
		"with another platform's too":     {Image{Layers: []string{"os", "app"}, Bytes: 400, Unpacked: 130}, 200},
		"on another base":                 {Image{Layers: []string{"other"}, Bytes: 140, Unpacked: 100}, 140},
	} {
		if bytes, _ := staying.ownBytes(c.image); bytes != c.want {
			t.Errorf("%s it has %d bytes of its own, want %d", name, bytes, c.want)
		}
	}
}

func TestBaseOfARunningImageStaysAndAbsurdSizesDoNoHarm(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newFakeHost(t, 100, "")
		h.packed, h.images = true, []Image{
			{ID: "app", Layers: []string{"os", "app"}, Bytes: 90, InUse: true}, {ID: "base", Layers: []string{"os"}, Bytes: 80},
			{ID: "c", Bytes: 100}, {ID: "d", Bytes: math.MinInt64}, {ID: "e", Bytes: math.MaxInt64}, {ID: "f", Bytes: math.MaxInt64},
		}
		go h.Run(t.Context())
		time.Sleep(time.Minute)
		h.wantAsked(t, "c")
	})
}

func TestImagesGoThoughAPartOfTheStoreCannotBeListed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newFakeHost(t, 100, "a b")
		h.incomplete = errors.New("busy")
		if h.reclaim(t, 120); len(h.Warnings()) != 1 {
			t.Errorf("the warnings are %q", h.Warnings())
		}
		var last Item
		if h.Collect(t.Context(), false, func(item Item) { last = item }); last.Outcome != Failed || last.Error != "busy" {
			t.Errorf("it ended with %+v", last)
		}
		h.wantAsked(t, "a b")
	})
}

func TestBaseCountsTowardsTheImagesThatHoldIt(t *testing.T) {
	for name, c := range map[string]struct {
		layers string
		local  bool
		want   string
	}{
		"a thin layer":      {layers: "os app", want: "built"},
		"no layer":          {layers: "os", want: "built"},
		"a base that stays": {layers: "os app", local: true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				h := newFakeHost(t, 100, "")
				h.images = []Image{
					{ID: "base", Layers: []string{"os"}, Bytes: 300, InUse: true, OnlyBase: true, Local: c.local},
					{ID: "built", Layers: strings.Fields(c.layers), Bytes: 301},
				}
				if more := h.reclaim(t, 200); more != (c.want != "") {
					t.Errorf("there is more to take: %t", more)
				}
				h.wantAsked(t, c.want)
			})
		})
	}
}
