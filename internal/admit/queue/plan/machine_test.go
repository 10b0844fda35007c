package plan

import (
	"fmt"
	"slices"
	"time"

	"github.com/evictd/evictd/stats"
)

const (
	tick     = 10 * time.Millisecond
	maxPause = time.Minute
)

// program grows at a rate to its peak, holds that for a time, and ends.
type program struct {
	kind                Kind
	peak, rate, request int64
	hold, arrives       time.Duration

	waiter Waiter
	pod    *Pod
	used   int64
	held   time.Duration
	// The rest is what became of it. killed means that it took the node below its threshold.
	finished, killed bool
	evictions        int
	longestPause     time.Duration
}

// machine runs programs through Admit and a Pacer, in simulated time.
type machine struct {
	usable int64
	// host is what no pod holds.
	host     func(time.Duration) int64
	programs []*program
	pacer    Pacer
	now      stats.Instant
}

func (m *machine) run(limit time.Duration) {
	for m.now = start; m.now.Sub(start) < limit; m.now = m.now.Add(tick) {
		live := slices.DeleteFunc(slices.Clone(m.programs), func(p *program) bool { return p.finished || p.killed })
		if len(live) == 0 {
			return
		}
		m.step(slices.DeleteFunc(live, func(p *program) bool { return m.now.Sub(start) < p.arrives }))
	}
}

func (m *machine) step(live []*program) {
	node := Node{Now: m.now, Memory: Room{Known: true, Free: m.usable, Usable: m.usable}}
	if m.host != nil {
		node.Memory.Free -= m.host(m.now.Sub(start))
	}
	var pods []*Pod
	var waiters []*Waiter
	byPod, greediest := map[*Pod]*program{}, &program{}
	for _, p := range live {
		if p.pod == nil {
			if p.waiter.Requests.Memory, p.waiter.Size, p.waiter.Guess = p.request, max(p.request, p.waiter.Size), 0; p.waiter.Size == 0 {
				p.waiter.Guess = FirstGuess(node)
			}
			waiters = append(waiters, &p.waiter)
		} else if p.advance(); !p.finished {
			p.pod.Sample(m.now, p.used, 0)
			pods, byPod[p.pod], node.Memory.Free = append(pods, p.pod), p, node.Memory.Free-p.used
			// The thresholds go by what a pod holds beyond its request.
			if p.used-p.request > greediest.used-greediest.request {
				greediest = p
			}
		}
	}
	if node.Memory.Free < 0 && m.host == nil {
		greediest.killed = true
		return
	}
	for _, action := range m.pacer.Step(node, pods, maxPause) {
		m.apply(byPod[action.Pod], action.Verb)
	}
	Admit(node, pods, waiters)
	for i, p := range live {
		if p.pod == nil && slices.Contains(waiters, &p.waiter) && (p.waiter.Hold == "" || p.kind != Job) {
			p.pod = &Pod{UID: fmt.Sprint(m.now, i), Kind: p.kind, Started: m.now, Size: p.waiter.Size, Guess: p.waiter.Guess}
		}
	}
}

func (p *program) advance() {
	switch {
	case p.pod.Paused():
	case p.used < p.peak:
		p.used = min(p.used+p.rate/int64(time.Second/tick), p.peak)
	default:
		p.held += tick
		p.finished = p.held >= p.hold
	}
}

func (m *machine) apply(p *program, verb Verb) {
	if verb == Pause {
		p.pod.PausedAt = m.now
		return
	}
	paused := m.now.Sub(p.pod.PausedAt)
	p.pod.PausedAt, p.pod.PausedFor, p.longestPause = 0, p.pod.PausedFor+paused, max(p.longestPause, paused)
	switch verb {
	case Release:
		p.pod.ExemptUntil = m.now.Add(maxPause)
	case Evict:
		p.waiter.Size, p.pod, p.used, p.held, p.evictions = p.used*3/2, nil, 0, 0, p.evictions+1
	default:
	}
}
