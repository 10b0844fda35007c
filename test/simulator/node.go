package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/test/simulator/oracle"
	"github.com/evictd/evictd/test/simulator/scenario"
)

const (
	// longestTick is how far time moves before the node is checked for exhaustion.
	longestTick = 50 * time.Millisecond
	// incidentGap is how long the node must have had enough for its next shortage to be a new one.
	incidentGap = time.Minute
	// stopFailed is spelt out, since the released core has no name for it.
	stopFailed eviction.OutcomeKind = "stop-failed"
)

// node is the world: pods that grow, stop and give back, in simulated time.
type node struct {
	oracle.Episode
	random *rand.Rand
	now    time.Duration
	pods   []*runningPod
	// settled is what the pods hold whose use cannot change, and moving are the others.
	settled float64
	moving  []*runningPod
	events  []event
	// listChanged and outcomes are news for the agent.
	listChanged bool
	outcomes    []eviction.Outcome

	incident    int
	lastShortAt time.Duration
	// story has a line for all that happens, if it is not nil.
	story *[]string
}

type runningPod struct {
	*oracle.Life
	uid string
	// pausedAt is when it was frozen or killed, and zero while it runs.
	pausedAt time.Duration
	// releasingAt is when its resources began to come back.
	releasingAt                   time.Duration
	killed, terminating, unlisted bool
	stopsFailed                   int
}

type event struct {
	at     time.Duration
	happen func()
}

func newNode(s *scenario.Scenario) *node {
	n := &node{Episode: oracle.Episode{Scenario: s}, random: rand.New(rand.NewPCG(s.Seed, 2))}
	for i := range s.Pods {
		p := n.start(&s.Pods[i], 0)
		if p.DeletedAt > 0 {
			n.after(p.DeletedAt, func() { p.terminating, n.listChanged = true, true })
			n.after(p.EndsAt, func() { n.kill(p) })
		}
	}
	return n
}

func (n *node) start(from *scenario.Pod, epoch time.Duration) *runningPod {
	p := &runningPod{Life: &oracle.Life{Pod: from, Born: n.now, Epoch: epoch}, uid: from.Name, unlisted: from.Host}
	if n.now > 0 {
		p.uid = fmt.Sprint(from.Name, "-", len(n.pods))
	}
	n.pods, n.Lives, n.listChanged = append(n.pods, p), append(n.Lives, p.Life), true
	if from.Curve.Shape == scenario.Steady {
		n.settled += from.Base
	} else {
		n.moving = append(n.moving, p)
	}
	return p
}

func (n *node) after(delay time.Duration, happen func()) {
	at := n.now + delay
	i, _ := slices.BinarySearchFunc(n.events, at+1, func(e event, at time.Duration) int { return int(e.at - at) })
	n.events = slices.Insert(n.events, i, event{at, happen})
}

func (n *node) tell(format string, args ...any) {
	if n.story != nil {
		*n.story = append(*n.story, fmt.Sprintf("%8.3fs %10s left  ", n.now.Seconds(), n.Amount(n.available()))+fmt.Sprintf(format, args...))
	}
}

func (n *node) use(p *runningPod) (held, kept float64) {
	at := n.now
	if p.pausedAt != 0 {
		at = p.pausedAt
	}
	held, kept = p.Use(p.Clock(at))
	if p.releasingAt != 0 {
		held -= (held - kept) * min(float64(n.now-p.releasingAt)/float64(p.ReleaseTime), 1)
	}
	return held, kept
}

func (n *node) available() float64 {
	left := n.Capacity - n.settled
	for _, p := range n.moving {
		held, _ := n.use(p)
		left -= held
	}
	return left
}

// advance moves time to the given one, or to the first event or tick before it.
func (n *node) advance(to time.Duration) {
	to = min(to, n.now+longestTick)
	if len(n.events) > 0 {
		to = min(to, n.events[0].at)
	}
	n.now = max(to, n.now)
	switch available := n.available(); {
	case available <= 0:
		n.ExhaustedAt = n.now
		n.tell("the resource has run out")
		fallthrough
	case available < n.Threshold:
		if n.FirstShortAt == 0 {
			n.FirstShortAt = max(n.now, 1)
		}
		if n.now-n.lastShortAt > incidentGap {
			n.incident++
		}
		n.lastShortAt = n.now
	default:
		n.LastEnoughAt = n.now
	}
	for len(n.events) > 0 && n.events[0].at <= n.now {
		happen := n.events[0].happen
		n.events = n.events[1:]
		happen()
	}
}
