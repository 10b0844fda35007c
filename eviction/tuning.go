package eviction

import "time"

// The numbers that the decision depends on are in this file, but for the halves and quarters by which
// it compares two amounts. "make simulate" shows what a change to one costs.

// resourceTraits are what differs from one resource to the next.
type resourceTraits struct {
	condition ConditionType
	unit      Unit
	// noise is the least gain that counts as growth. A healthy program's use jitters by
	// about this much: a few of the kernel's batches of pages, or a helper process.
	noise int64
	// fastest is the most that a node plausibly uses in a second, which paces the readings.
	fastest int64
	// horizon is how long relief must last to be worth a pod. A disk gets longer, as only a
	// person ends a leak there.
	horizon time.Duration
}

var (
	memoryTraits  = resourceTraits{MemoryPressure, Bytes, 1 << 20, 8 << 30, 10 * time.Minute}
	storageTraits = resourceTraits{DiskPressure, Bytes, 1 << 20, 4 << 30, time.Hour}
	inodeTraits   = resourceTraits{DiskPressure, Count, 10, 200_000, time.Hour}
	pidTraits     = resourceTraits{PIDPressure, Count, 2, 20_000, 10 * time.Minute}
)

// Judging growth.
const (
	// watchPeriod is how long growth must go on to be taken for a leak, and how long it must
	// have paused to be taken for over. It outlasts a heap's swing or a database's checkpoint.
	watchPeriod = 10 * time.Second
	// longestWait bounds the wait for anything that may never end: growth that comes and goes,
	// or garbage collection. It is also how far ahead of a slow crossing the pods are followed.
	longestWait = time.Minute
	// reactionTime is what it takes to see and stop a pod on a starved machine. A pod's rate is current for this long.
	reactionTime = time.Second
	// safetyLead is how long before exhaustion the last safe moment is. It outlasts a restart of
	// the agent, for which the unit waits a second.
	safetyLead = 1500 * time.Millisecond
	// minorShare is the divisor below which a part is small beside its whole: a rise beside the
	// gain so far, or what is left of a margin.
	minorShare = 8
	// memoryCreep is how much memory a real host's own use may creep up by as it settles: the
	// kernel's slabs, and the agent's heap.
	memoryCreep = 16 << 20
	// stallShare is the part of the node's memory, as a divisor, that an eviction must free to be
	// worth making against a stall.
	stallShare = 20
	// hookRoom is the least that must be left of a short resource to start a before-eviction hook, in
	// multiples of its noise. 32Mi or 64 PIDs hold the process that starts it, a shell and a small tool.
	hookRoom = 32
	// maxProcessShortages is in how many shortages in a row an evictable pod loses only processes. A build may
	// well have a few heavy phases, while a leak comes back for ever.
	maxProcessShortages = 3
)

// Waiting.
const (
	// shortTimeout is for what normally takes milliseconds: a node reading, or a killed pod giving
	// its resources back.
	shortTimeout = 5 * time.Second
	// longTimeout is for what normally takes seconds: sizing a large tree, or containerd removing
	// a layer on a busy disk.
	longTimeout = 30 * time.Second
	// secondLook is how long rates are measured anew after an eviction. It covers stats.Trend.Recent.
	secondLook = 250 * time.Millisecond
	// longestFreeze is short enough for a client's timeout or a liveness probe to ride it out.
	longestFreeze = 3 * time.Second
	// maxSuspects is how many pods are frozen on suspicion. More are only waiting their turn, and freezing one takes
	// longer than measuring it, during which the loop would see nothing.
	maxSuspects = 128
	// What has failed or been refused is tried again after firstBackoff, doubling up to
	// longestBackoff, as the kubelet restarts a container that crashes.
	firstBackoff   = 10 * time.Second
	longestBackoff = 5 * time.Minute
)

// Pacing.
const (
	// shortestPause is the pause near a threshold and during a kill, and longestPause that of a
	// healthy node. They trade reaction time against idle CPU.
	shortestPause = 10 * time.Millisecond
	longestPause  = time.Second
	// crossingPause is the least pause when the trend says that a crossing is due.
	crossingPause = 500 * time.Microsecond
	// freshUsage is the age up to which a pod's usage is good enough to evict on.
	freshUsage = 100 * time.Millisecond
	// limitFillRate is how many bytes a second a pod is taken to write towards its storage limit,
	// which is about what a cloud disk allows.
	limitFillRate = 256 << 20
)
