package main

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/evictd/evictd/test/node"
)

const (
	lifeline     = "/tmp/lifeline"
	samplePeriod = time.Millisecond
	// runUp is the stretch before the crossing over which the hog's rate is taken.
	runUp = 256 * node.MiB
)

type result struct {
	reaction         time.Duration
	rate, leastLeft  int64
	lost             bool
	bystandersKilled int
}

type sample struct {
	at        time.Time
	available int64
}

func (c contest) race(n *node.Node, rate string) (result, error) {
	oomKills, err := n.OOMKills()
	if err != nil {
		return result{}, err
	}
	hog, died, err := c.startHog(n, rate)
	if err != nil {
		return result{}, err
	}
	// A random start keeps the crossing out of step with the agent's readings.
	time.Sleep(rand.N(500 * time.Millisecond))
	if err := hog.Signal(syscall.SIGUSR1); err != nil {
		return result{}, err
	}
	samples, death, err := c.observe(n, died)
	if err != nil {
		return result{}, err
	}
	if _, err := hog.Wait(); err != nil {
		return result{}, err
	}
	r, err := judge(samples, death)
	oomKillsAfter, oomErr := n.OOMKills()
	r.lost = oomKillsAfter > oomKills || strings.Contains(hog.Stdout(), "no space") || !strings.Contains(hog.Stderr(), "was evicted")
	return r, errors.Join(err, oomErr)
}

// startHog starts a hog that alone holds a FIFO open. The kernel closes that once it
// has taken the hog's memory back, which is what counts as its death.
func (c contest) startHog(n *node.Node, rate string) (*node.Process, <-chan time.Time, error) {
	var fifo *os.File
	if err := n.Do(func() (err error) {
		if err = syscall.Mkfifo(lifeline, 0o600); err == nil || errors.Is(err, os.ErrExist) {
			fifo, err = os.OpenFile(lifeline, os.O_RDONLY|syscall.O_NONBLOCK, 0)
		}
		return err
	}); err != nil {
		return nil, nil, err
	}
	script := fmt.Sprintf("exec hog --ignore-term --wait-signal %s max %[1]s-rate %s %s 3>%s", c.resource, rate, c.extra, lifeline)
	hog, err := n.Start(node.Cmd("evictd", "run", "--strict", "--name", "hog", "--priority", "1000", "--", "sh", "-c", script))
	if err == nil {
		err = hog.WaitOutput("ready")
	}
	if err != nil {
		return nil, nil, errors.Join(err, fifo.Close())
	}
	died := make(chan time.Time, 1)
	go func() {
		_, _ = io.Copy(io.Discard, fifo)
		died <- time.Now()
		_ = fifo.Close()
	}()
	return hog, died, nil
}

func (c contest) observe(n *node.Node, died <-chan time.Time) (samples []sample, death time.Time, err error) {
	for patience := time.After(node.Patience()); ; {
		at := time.Now()
		available, err := c.available(n)
		if err != nil {
			return nil, death, err
		}
		samples = append(samples, sample{at, available})
		select {
		case death = <-died:
			return samples, death, nil
		case <-patience:
			return nil, death, errors.New("the hog is still alive")
		case <-time.After(samplePeriod):
		}
	}
}

// judge takes the last sample above the threshold as the crossing, so that the
// observer's own delays count against the agent.
func judge(samples []sample, death time.Time) (result, error) {
	lowest := 0
	for i, s := range samples {
		if s.available < samples[lowest].available {
			lowest = i
		}
	}
	var from, crossing sample
	for _, s := range samples[:lowest+1] {
		if s.available >= threshold+runUp {
			from = s
		}
		if s.available >= threshold {
			crossing = s
		}
	}
	if from.at.IsZero() || !crossing.at.After(from.at) {
		return result{}, errors.New("the hog was not seen to approach the threshold")
	}
	return result{
		reaction:  death.Sub(crossing.at),
		rate:      int64(float64(from.available-crossing.available) / crossing.at.Sub(from.at).Seconds()),
		leastLeft: samples[lowest].available,
	}, nil
}
