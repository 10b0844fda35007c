package plan

import "time"

const (
	// noise is the least gain that counts as growth. The kernel charges memory in batches.
	noise = 1 << 20
	// rateWindow is the least time over which a rate is taken.
	rateWindow = 100 * time.Millisecond
	// brakeTime is how long a pod may go on growing before a pause takes hold, on a busy machine.
	brakeTime = 100 * time.Millisecond
	// leastBrake and 1/jitterShare of the usable memory are kept above the threshold, for the kernel's and the host's jitter.
	leastBrake  = 4 << 20
	jitterShare = 128
	// marginShare is the part of the usable memory, as a divisor, that only the oldest job may use.
	marginShare = 32
	// settleTime without a new peak means that a job has reached its size, for now.
	settleTime = 5 * time.Second
	// guessHalfLife is how fast the room that is kept for a job of unknown size shrinks, down to
	// 1/guessFloorShare of it. The floor is for a job that fetches its sources for a while first.
	guessHalfLife   = 5 * time.Second
	guessFloorShare = 8
	// deadlockTime is how long every job must have been paused before one is given up.
	deadlockTime = time.Second
	// minorShare is the divisor below which a part is small beside its whole.
	minorShare = 8
)
