package config

import (
	"testing"
	"time"

	"github.com/evictd/evictd/eviction"
)

func TestThresholdsTripAndClearAtTheKubeletsAmounts(t *testing.T) {
	for _, c := range []struct {
		signal                   eviction.Signal
		value, reclaim           string
		capacity, trips, clearAt int64
	}{
		{eviction.MemoryAvailable, "1Gi", "0", 10 * gi, 1073741824, 1073741824},
		{eviction.MemoryAvailable, "10%", "0", 10 * gi, 1073741840, 1073741840},
		{eviction.NodeFsAvailable, "1Gi", "500Mi", 100 * gi, 1073741824, 1598029824},
		{eviction.ImageFsAvailable, "100Gi", "2Gi", 1000 * gi, 107374182400, 109521666048},
		{eviction.MemoryAvailable, "500Mi", "0Mi", 10 * gi, 524288000, 524288000},
		{eviction.NodeFsAvailable, "10%", "0", 100 * gi, 10*gi + 160, 10*gi + 160},
	} {
		name := string(c.signal)
		s := load(t, nil, "--eviction-hard="+name+"<"+c.value, "--eviction-minimum-reclaim="+name+"="+c.reclaim)
		got := threshold(s, c.signal, false)
		equal(t, name+"<"+c.value+" trips", got.Value.Of(c.capacity), c.trips)
		equal(t, name+"<"+c.value+" clears", got.Value.Of(c.capacity)+got.MinimumReclaim.Of(c.capacity), c.clearAt)
	}
	s := load(t, nil, "--eviction-soft=memory.available<1.5Gi", "--eviction-soft-grace-period=memory.available=1m30s")
	equal(t, "soft", threshold(s, eviction.MemoryAvailable, true), eviction.Threshold{
		Signal: eviction.MemoryAvailable, Value: eviction.Value{Quantity: 1610612736}, Soft: true, Grace: 90 * time.Second,
	})
	equal(t, "soft is not copied", threshold(s, eviction.AllocatableMemoryAvailable, true), eviction.Threshold{})
}

func TestSettingMemoryKeepsTheDiskDefaults(t *testing.T) {
	want := load(t, nil).Policy.Thresholds[2:]
	equal(t, "flag", load(t, nil, "--eviction-hard=memory.available<1Gi").Policy.Thresholds[2:], want)
	equal(t, "file", load(t, inFile("evictionHard: {memory.available: 1Gi}")).Policy.Thresholds[2:], want)
}

func TestCappedPercentage(t *testing.T) {
	value := threshold(load(t, nil, "--eviction-hard=nodefs.available<10%:20Gi"), eviction.NodeFsAvailable, false).Value
	equal(t, "met on 4Ti with 300Gi free", 300*gi < value.Of(4096*gi), false)
	equal(t, "met on 20Gi with 1Gi free", gi < value.Of(20*gi), true)
}

func TestMaximumPodGrace(t *testing.T) {
	for text, want := range map[string]time.Duration{"-1": -time.Second, "20": 20 * time.Second} {
		s := load(t, nil, "--eviction-max-pod-grace-period="+text)
		equal(t, text, s.Policy.MaxPodGrace, want)
		expectWarnings(t, s.Warnings)
	}
	s := load(t, nil, "--eviction-max-pod-grace-period=0")
	equal(t, "0", s.Policy.MaxPodGrace, 0)
	expectWarnings(t, s.Warnings, "evictionMaxPodGracePeriod is 0")
}

func TestAllocatableCopy(t *testing.T) {
	const signal = eviction.AllocatableMemoryAvailable
	with := func(value, reclaim int64) eviction.Threshold {
		return eviction.Threshold{Signal: signal, Value: eviction.Value{Quantity: value}, MinimumReclaim: eviction.Value{Quantity: reclaim}}
	}
	for flag, want := range map[string]eviction.Threshold{
		"--dry-run": with(gi, 50*mi),
		"--eviction-minimum-reclaim=allocatableMemory.available=5Mi": with(gi, 5*mi),
		"--eviction-hard=allocatableMemory.available<2Gi":            with(2*gi, 0),
		"--eviction-hard=allocatableMemory.available<0%":             {},
		"--eviction-hard=memory.available<0%":                        {},
		"--enforce-node-allocatable=":                                {},
		"--enforce-node-allocatable=kube-reserved":                   {},
	} {
		s := load(t, nil, "--eviction-hard=memory.available<1Gi", "--eviction-minimum-reclaim=memory.available=50Mi", flag)
		equal(t, flag, threshold(s, signal, false), want)
	}
}

func TestImageFsDefaultYields(t *testing.T) {
	for content, want := range map[string][2]eviction.Signal{
		"":                                      {},
		"evictionHard: {nodefs.available: 5%}":  {eviction.NodeFsAvailable, ""},
		"evictionHard: {nodefs.inodesFree: 0%}": {"", eviction.NodeFsInodesFree},
		"evictionHard: {nodefs.available: 5%, imagefs.available: 15%}":                           {},
		"evictionSoft: {nodefs.available: 12%}\nevictionSoftGracePeriod: {nodefs.available: 1m}": {eviction.NodeFsAvailable, ""},
	} {
		s := load(t, inFile(content))
		equal(t, content, [2]eviction.Signal{
			threshold(s, eviction.ImageFsAvailable, false).YieldsTo, threshold(s, eviction.ImageFsInodesFree, false).YieldsTo,
		}, want)
	}
}

func TestContainerFsAppliesAsGiven(t *testing.T) {
	s := load(t, inFile("evictionHard: {containerfs.available: 1Gi}"))
	equal(t, "value", threshold(s, eviction.ContainerFsAvailable, false).Value, eviction.Value{Quantity: gi})
}
