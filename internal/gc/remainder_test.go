package gc

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// slowSurveyor counts one volume, and then hangs.
type slowSurveyor struct{ Store }

func (slowSurveyor) Survey(ctx context.Context) ([]Remainder, error) {
	<-ctx.Done()
	return []Remainder{Remainder{Kind: KindVolume}.Of([]Item{{Name: "data"}}), Remainder{Kind: KindContainer}.Of(nil)}, errors.New("too slow")
}

func TestCollectionByHandReturnsWhatItLeftLargestFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newFakeHost(t, 900, "gone")
		h.images = append(h.images, Image{ID: "running", InUse: true}, Image{ID: "stopped", Bytes: 50, InUse: true, Dormant: true})
		for i := range int64(4) {
			h.images = append(h.images, Image{ID: fmt.Sprint(i), Bytes: 20 + i, Local: true})
		}
		var got []string
		for _, left := range h.Collect(t.Context(), false, func(Item) {}) {
			got = append(got, fmt.Sprint(left.Runtime, " ", left.Count, *left.Size, left.Names, " ", left.Remedy))
		}
		if want := []string{"fake 4 86 [3 2 1] --collect-local-images", "fake 1 50 [stopped] removing those containers first"}; !slices.Equal(got, want) {
			t.Errorf("left %q, want %q", got, want)
		}
		h.wantAsked(t, "gone")
	})
}

func TestSlowSurveyHoldsUpNoPressureAndFailsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h, began := newFakeHost(t, 900, ""), time.Now()
		h.sources[0].Store = slowSurveyor{h}
		time.AfterFunc(time.Second, func() {
			if h.reclaim(t, 999); time.Since(began) > time.Second {
				t.Errorf("pressure waited until %s", time.Since(began))
			}
		})
		left := h.Collect(t.Context(), false, func(item Item) { t.Errorf("it told of %+v", item) })
		if len(left) != 2 || !strings.Contains(left[0].Why, "too slow") || left[1].Count != 1 || left[1].Size != nil || time.Since(began) != surveyTimeout {
			t.Errorf("after %s it left %+v", time.Since(began), left)
		}
	})
}
