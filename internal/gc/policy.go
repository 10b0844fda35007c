package gc

import (
	"time"

	"github.com/evictd/evictd/stats"
)

// Policy is the settings of garbage collection.
type Policy struct {
	// Images go once HighPercent of the bytes or of the inodes is used, until LowPercent
	// is. A HighPercent of 100 turns that off.
	HighPercent, LowPercent int32
	// MinImageAge spares an image that is new. Past MaxImageAge without use, unless that is
	// zero, one goes however much room there is.
	MinImageAge, MaxImageAge time.Duration
	// KeepImages has patterns for the names of images that never go.
	KeepImages []string
	// KubeletKeepsImages spares every image, as the kubelet was told to remove none.
	KubeletKeepsImages bool
	// KubeletMarksOff means that the kubelet removes none before one of its own thresholds is met.
	KubeletMarksOff bool
	// LocalImages and BuildCache opt in what could not be pulled again.
	LocalImages, BuildCache bool
	// KeepLocalVersions, unless zero, opts in a local repository's images beyond this many of the newest.
	KeepLocalVersions int32

	MinContainerAge time.Duration
	// MaxDead and MaxDeadPerContainer are the dead containers to keep. Negative means all.
	MaxDead, MaxDeadPerContainer int32

	ImagePeriod, ContainerPeriod time.Duration
}

// secondsAhead is how much of the present decline collection allows for.
const secondsAhead = 5

// Marks are amounts available: images start to go below Start, and stop going at Stop.
type Marks struct{ Start, Stop int64 }

// Marks resolves the percentages against a reading, rounding as the kubelet does
// (pkg/kubelet/images/image_gc_manager.go). Both marks are raised if Start would be less than 1% of the capacity
// above the eviction threshold.
func (p Policy) Marks(reading stats.Reading, threshold int64) Marks {
	if p.HighPercent >= 100 || reading.Time == 0 {
		return Marks{}
	}
	share := func(percent int32, roundUp int64) int64 {
		return reading.Capacity/100*int64(percent) + (reading.Capacity%100*int64(percent)+roundUp)/100
	}
	marks := Marks{Start: share(101-p.HighPercent, 99), Stop: share(100-p.LowPercent, 0)}
	marks.Stop = max(marks.Stop, marks.Start)
	if threshold <= 0 {
		return marks
	}
	gap, clearOf := marks.Stop-marks.Start, min(threshold, reading.Capacity)+share(1, 0)
	marks.Stop = max(marks.Start, clearOf) + gap
	ahead := min(max(reading.Decline.Sustained, 0), gap/2/secondsAhead) * secondsAhead
	marks.Start = max(marks.Start, clearOf+ahead)
	return marks
}
