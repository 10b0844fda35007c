//go:build guest

package service

import (
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/node/nodetest"
)

// wantWorkingRestart restarts the agent, which must then evict the glutton.
func (s installed) wantWorkingRestart(victim localPod) {
	s.Helper()
	s.systemctl("restart", unitName)
	victim.wantEvicted("memory.available")
}

// prepareEviction starts a glutton, and leaves the next agent settings that evict it.
func (s installed) prepareEviction() localPod {
	s.Helper()
	victim := s.startPod(podUser, "victim", "-- "+glutton)
	victim.awaitOutput("holding")
	s.write(dropIn, fmt.Sprintf("evictionHard: {nodefs.available: 0%%, nodefs.inodesFree: 0%%, memory.available: %d}", s.shortOfMemory()))
	return victim
}

func testStartWithReadOnlyState(s installed) {
	victim := s.prepareEviction()
	s.mount(agenttest.StateDir, "-ttmpfs", "-oro,mode=755", "tmpfs")
	s.wantWorkingRestart(victim)
}

// The disk holds /tmp and /var as well, where systemd would prepare parts of a sandbox.
func testStartOnFullDisk(s installed) {
	victim := s.prepareEviction()
	filler, err := os.CreateTemp(s.TempDir(), "")
	nodetest.Check(s, err)
	defer filler.Close()
	for offset, size := int64(0), int64(1<<30); size >= 4096; {
		if err := unix.Fallocate(int(filler.Fd()), 0, offset, size); errors.Is(err, unix.ENOSPC) {
			size /= 2
		} else {
			nodetest.Check(s, err)
			offset += size
		}
	}
	s.wantWorkingRestart(victim)
}

// The sandbox makes every mount read-only at each start, which must not wait for any.
func testStartBesideHungMount(s installed) {
	victim := s.prepareEviction()
	device, err := unix.Open("/dev/fuse", unix.O_RDWR|unix.O_CLOEXEC, 0)
	nodetest.Check(s, err)
	directory := s.TempDir()
	options := fmt.Sprintf("fd=%d,rootmode=40000,user_id=0,group_id=0", device)
	nodetest.Check(s, unix.Mount("unanswered", directory, "fuse", 0, options))
	defer func() { nodetest.Check(s, errors.Join(unix.Close(device), unix.Unmount(directory, unix.MNT_DETACH))) }()
	s.wantWorkingRestart(victim)
}

func (s installed) stepClock(by time.Duration) {
	s.Helper()
	to := unix.NsecToTimespec(time.Now().Add(by).UnixNano())
	nodetest.Check(s, unix.ClockSettime(unix.CLOCK_REALTIME, &to))
}

// softTimer returns how long the soft threshold on memory has been met, if it is.
func (s installed) softTimer() (age time.Duration, tripped bool) {
	for _, threshold := range s.status().Signal("memory.available").Thresholds {
		if threshold.Kind == "soft" && threshold.MetSince != nil {
			return time.Since(*threshold.MetSince), threshold.Tripped
		}
	}
	return 0, false
}

func testWallClock(s installed) {
	const settings, head = "evictionSoft: {memory.available: %d}\nevictionSoftGracePeriod: {memory.available: %s}", 3 * time.Second
	victim := s.startPod(podUser, "victim", "-- "+glutton)
	victim.awaitOutput("holding")
	threshold := s.shortOfMemory()
	s.reload(settings, threshold, time.Hour)
	timerRuns := func() error {
		if age, tripped := s.softTimer(); age < head || age > time.Hour || tripped {
			return fmt.Errorf("the timer is at %v, and tripped is %t", age, tripped)
		}
		return nil
	}
	nodetest.Eventually(s, timerRuns)

	var offset time.Duration
	defer func() { s.stepClock(-offset) }()
	for _, step := range []time.Duration{2 * time.Hour, -4 * time.Hour} {
		s.stepClock(step)
		offset += step
		nodetest.Throughout(s, head, timerRuns)
		victim.wantRunning()
	}

	// By the wall clock the timer has yet to start.
	s.reload(settings, threshold, head)
	victim.wantEvicted("memory.available")
}
