package main

import (
	"fmt"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/test/simulator/oracle"
	"github.com/evictd/evictd/test/simulator/scenario"
)

// score is a contender's results over a range of seeds.
type score struct {
	Episodes int
	// Needless, Preventable and Unrelieved are the seeds of such episodes.
	Needless, Preventable, Unrelieved []uint64

	// Doubles counts the episodes with two troubles at once, and NeedlessDoubles those with a needless kill.
	Doubles, NeedlessDoubles int

	// OnlyPutOff counts the preventable exhaustions of nodes that were doomed anyway.
	OnlyPutOff int

	Victims, Fewest, NeedlessVictims, Passing, Exhaustions int
	// DestroyedHours is the victims' running time, and NeedlessHours that of the needless ones.
	DestroyedHours, NeedlessHours float64
	NodeTime, Took                time.Duration
}

// playAll scores the seeds from the first on.
func playAll(first uint64, episodes int, enter func(eviction.Policy) contender) score {
	began := time.Now()
	scores := make([]score, episodes)
	var next atomic.Int64
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for i := next.Add(1) - 1; i < int64(episodes); i = next.Add(1) - 1 {
				n := newNode(new(scenario.Draw(first + uint64(i))))
				play(n, enter)
				scores[i] = scoreOf(n, oracle.Judge(n.Episode))
			}
		})
	}
	workers.Wait()
	total := score{Took: time.Since(began)}
	for _, s := range scores {
		total.add(s)
	}
	return total
}

func scoreOf(n *node, j oracle.Judgement) score {
	seedIf := func(holds bool) []uint64 {
		if holds {
			return []uint64{n.Seed}
		}
		return nil
	}
	s := score{
		Episodes: 1, Needless: seedIf(len(j.Needless) > 0), Preventable: seedIf(j.Preventable), Unrelieved: seedIf(j.Unrelieved),
		Fewest: j.Fewest, NeedlessVictims: len(j.Needless), Passing: j.Passing, Exhaustions: len(seedIf(n.ExhaustedAt != 0)), NodeTime: n.now,
	}
	s.OnlyPutOff = len(seedIf(j.Preventable && j.Doomed))
	if n.Troubles > 1 {
		s.Doubles, s.NeedlessDoubles = 1, len(s.Needless)
	}
	for _, life := range n.Lives {
		if life.ChosenAt == 0 || life.ChosenAt > n.Length {
			continue
		}
		hours := (life.Age + life.ChosenAt - life.Born).Hours()
		s.Victims, s.DestroyedHours = s.Victims+1, s.DestroyedHours+hours
		if j.Needless[life] != "" {
			s.NeedlessHours += hours
		}
	}
	return s
}

func (s *score) add(other score) {
	s.Episodes += other.Episodes
	s.Needless = append(s.Needless, other.Needless...)
	s.Preventable = append(s.Preventable, other.Preventable...)
	s.Unrelieved = append(s.Unrelieved, other.Unrelieved...)
	s.Doubles += other.Doubles
	s.NeedlessDoubles += other.NeedlessDoubles
	s.OnlyPutOff += other.OnlyPutOff
	s.Victims += other.Victims
	s.Fewest += other.Fewest
	s.NeedlessVictims += other.NeedlessVictims
	s.Passing += other.Passing
	s.Exhaustions += other.Exhaustions
	s.DestroyedHours += other.DestroyedHours
	s.NeedlessHours += other.NeedlessHours
	s.NodeTime += other.NodeTime
}

// storyOf plays one scenario, and tells what happened and what the oracle makes of it.
func storyOf(s scenario.Scenario, enter func(eviction.Policy) contender) (story string, j oracle.Judgement) {
	n := newNode(&s)
	var happenings []string
	n.story = &happenings
	play(n, enter)
	j = oracle.Judge(n.Episode)

	lines := []string{fmt.Sprintf("Seed %d: %s, %d pods, a threshold of %s with a grace of %.1fs, readings off by up to %s. The pods that matter:",
		s.Seed, s.Resource, len(s.Pods)-1, s.Amount(s.Threshold), s.Grace.Seconds(), s.Amount(s.Noise))}
	var verdicts []string
	for _, p := range n.pods {
		if p.Born == 0 && (p.Curve.Shape != scenario.Steady || p.ChosenAt != 0 || p.DeletedAt != 0) {
			lines = append(lines, "  "+s.Describe(p.Pod))
		}
		if why := j.Needless[p.Life]; why != "" {
			verdicts = append(verdicts, fmt.Sprintf("Needless: %s at %.3fs: %s.", p.uid, p.ChosenAt.Seconds(), why))
		}
	}
	lines = append(append(lines, happenings...), verdicts...)
	lines = append(lines, fmt.Sprintf("Fewest victims: %d. Preventable exhaustion: %t. Shortage left unrelieved: %t.", j.Fewest, j.Preventable, j.Unrelieved))
	return strings.Join(lines, "\n"), j
}
