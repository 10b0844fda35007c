package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

const countedAgent = "github.com/evictd/evictd/test/bench/counted"

// measureAllocations holds a node far from its threshold, and then just above it, where the
// agent reads fastest. What it allocates the more is put down to the further readings.
func measureAllocations(j *job) {
	const far, near = node.GiB, 48 * node.MiB
	a := newArena(j, memory, far)
	agent := agenttest.StartAs(j, a.node, "counted", "--kernel-memcg-notification=false", fmt.Sprint("--eviction-hard=memory.available<", threshold))
	readings := func() float64 {
		count, _ := agent.Metric("evictd_readings_total")
		return count
	}
	watch := func(headroom int64) (allocated, read float64) {
		a.leave(threshold+headroom, true)
		if headroom == near {
			// For a minute, the step towards the threshold is a slow decline, and the agent follows the pods.
			time.Sleep(time.Minute)
		}
		read = -readings()
		// Until the change has left the agent's trends, and the scrape is over.
		settling := j.Idle / 5
		time.Sleep(settling)
		allocated = -allocationsOf(j, agent)
		time.Sleep(j.Idle)
		allocated += allocationsOf(j, agent)
		return allocated, (read + readings()) * j.Idle.Seconds() / (j.Idle + settling).Seconds()
	}
	allocatedFar, readFar := watch(far)
	allocatedNear, readNear := watch(near)
	j.Logf("far: %.0f allocations in %.0f readings; near: %.0f in %.0f", allocatedFar, readFar, allocatedNear, readNear)
	if readNear <= 2*readFar {
		j.Fatal("the two paces are too alike to compare")
	}
	j.addFigure(allocationsPerReading, max(allocatedNear-allocatedFar, 0)/(readNear-readFar))
	j.addFigure(allocationsPerSecond, allocatedNear/j.Idle.Seconds())
}

func allocationsOf(j *job, counted *agenttest.Agent) (count float64) {
	before := counted.Stdout()
	counted.Signal(unix.SIGUSR1)
	nodetest.Eventually(j, func() (err error) {
		answer, whole := strings.CutSuffix(strings.TrimPrefix(counted.Stdout(), before), "\n")
		if !whole {
			return errors.New("the agent gives no count")
		}
		count, err = strconv.ParseFloat(answer, 64)
		return err
	})
	return count
}
