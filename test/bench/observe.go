package main

import (
	"errors"
	"math"
	"os"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/evictd/evictd/test/contest"
	"github.com/evictd/evictd/test/node"
)

const (
	samplePeriod = 250 * time.Microsecond
	// longestRace leaves a kubelet several of its rounds.
	longestRace = 90 * time.Second
	// jitter is by how much a reading moves while nothing grows: the kernel charges memory in batches.
	jitter = 256 * node.KiB
)

type sample struct {
	at        time.Duration
	available int64
	// held is what the hog itself has, or zero if that is not read.
	held int64
}

// race is what the observer saw. Times are in milliseconds from the crossing, and sizes in MiB.
type race struct {
	Death, GrowthStopped float64
	// Rate is per second, up to the crossing.
	Rate, SizeAtCrossing, LeastLeft float64
	// Sated means that the hog had all it asked for before it died.
	Sated, Lost      bool `json:",omitempty"`
	BystandersKilled int  `json:",omitempty"`
	// Trace holds pairs of a time and what was available.
	Trace [][2]float64 `json:",omitempty"`
}

// observe lets a waiting hog loose after the delay, and reads the gauge from then until the
// hog is dead, which is when the last sample is taken.
func observe(read contest.Gauge, held func() int64, pid int, delay time.Duration) (samples []sample, err error) {
	hog, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return nil, os.NewSyscallError("pidfd_open", err)
	}
	defer unix.Close(hog)
	samples = make([]sample, 0, 1<<12)
	contest.UntilExit(func() {
		runtime.LockOSThread()                                      // For good, so that the thread ends with its priority.
		_ = unix.Setpriority(unix.PRIO_PROCESS, unix.Gettid(), -20) // Without it samples are sparser, which counts against the contender.
		if _, err = read(); err != nil {
			return
		}
		time.Sleep(delay)
		began := time.Now()
		err = os.NewSyscallError("signal the hog", unix.PidfdSendSignal(hog, unix.SIGUSR1, nil, 0))
		for dead := false; err == nil; {
			s := sample{at: time.Since(began)}
			s.available, err = read()
			s.held = held()
			samples = append(samples, s)
			if dead {
				return
			} else if s.at > longestRace {
				err = errors.New("the hog is still alive")
			}
			pause := unix.NsecToTimespec(int64(samplePeriod))
			ready, _ := unix.Ppoll([]unix.PollFd{{Fd: int32(hog), Events: unix.POLLIN}}, &pause, nil) // If interrupted, it is called again.
			dead = ready > 0
		}
	})
	return samples, err
}

// judge takes the last sample that is above the threshold before the first that is below
// as the crossing, so that the observer's own delays count against the contender.
func judge(samples []sample, threshold, initialSize int64) (race, error) {
	below := slices.IndexFunc(samples, func(s sample) bool { return s.available < threshold })
	if below < 1 {
		return race{}, errNoCrossing
	}
	first, crossing := samples[0], samples[below-1]
	least, most := int64(math.MaxInt64), int64(0)
	for _, s := range samples[below:] {
		least, most = min(least, s.available), max(most, s.held)
	}
	stopped := below + slices.IndexFunc(samples[below:], func(s sample) bool {
		if most > 0 {
			return s.held >= most-jitter
		}
		return s.available <= least+jitter
	})
	return race{
		Death:          milliseconds(samples[len(samples)-1].at - crossing.at),
		GrowthStopped:  milliseconds(samples[stopped].at - crossing.at),
		Rate:           mebibytes(first.available-samples[below].available) / (samples[below].at - first.at).Seconds(),
		SizeAtCrossing: mebibytes(initialSize + first.available - threshold),
		LeastLeft:      mebibytes(least),
		Trace:          thin(samples, crossing.at),
	}, nil
}

var errNoCrossing = errors.New("the hog was not seen to cross the threshold")

// thin keeps the samples that a plot needs.
func thin(samples []sample, origin time.Duration) (trace [][2]float64) {
	const step = 8 * node.MiB
	kept := samples[0]
	for i, s := range samples {
		moved := func(s sample) bool { return max(s.available-kept.available, kept.available-s.available) >= step }
		if i == 0 || i == len(samples)-1 || moved(s) || s.at-kept.at >= 250*time.Millisecond {
			kept, trace = s, append(trace, [2]float64{math.Round(milliseconds(s.at - origin)), math.Round(mebibytes(s.available))})
		}
	}
	return trace
}

func milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }

func mebibytes(bytes int64) float64 { return float64(bytes) / node.MiB }
