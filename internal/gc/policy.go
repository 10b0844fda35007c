package gc

import "time"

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
	// LocalImages and BuildCache opt in what could not be pulled again.
	LocalImages, BuildCache bool

	MinContainerAge time.Duration
	// MaxDead and MaxDeadPerContainer are the dead containers to keep. Negative means all.
	MaxDead, MaxDeadPerContainer int32

	ImagePeriod, ContainerPeriod time.Duration
}
