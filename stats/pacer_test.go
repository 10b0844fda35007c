package stats

import (
	"testing"
	"time"
)

func TestPacerRestsAfterASlowMeasurementUnlessSomebodyWaits(t *testing.T) {
	ended := Instant(time.Hour)
	slow := pacer{began: ended.Add(-time.Second), ended: ended}
	if soon := ended.Add(time.Second); slow.start(soon, time.Millisecond) || !slow.start(soon, 0) || slow.start(soon, 0) {
		t.Error("want a rest, then a start for one who waits, then none while that is in flight")
	}
}
