package main

import (
	"cmp"
	"maps"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/evictd/evictd/test/contest"
	"github.com/evictd/evictd/test/daemons"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

// trial is one contender in one incident, on a node of its own.
type trial struct {
	*contest.Job
	incident  incident
	contender contender
	result    *result

	node                 *nodetest.Node
	platform             platform
	memoryLeft, diskLeft contest.Gauge
	services             []service
	witnesses            map[string]*nodetest.Process
	jobs                 []job
	log                  func() string
	// tooBusy says why the readings cannot be trusted, if they cannot.
	tooBusy string
	began   time.Time

	// mu guards unhealthy and the result's Requests.
	mu        sync.Mutex
	unhealthy []spell
}

func (t *trial) check(err error) { nodetest.Check(t, err) }

func (t *trial) sleepUntil(moment time.Duration) { time.Sleep(time.Until(t.began.Add(moment))) }

// run stages the incident on the platforms, which take turns if one alone keeps the processors busy.
func (i incident) run(platforms []platformName) map[string]*heat {
	if !i.heavy {
		return i.runTogether(platforms)
	}
	heats := map[string]*heat{}
	for _, p := range platforms {
		maps.Copy(heats, i.runTogether([]platformName{p}))
	}
	return heats
}

// runTogether stages it for every contender at the same time, so that all meet the same machine. The clock
// starts when the last node is ready, and none is removed before the last has been counted.
func (i incident) runTogether(platforms []platformName) map[string]*heat {
	heats := map[string]*heat{}
	var ready, counted, removed sync.WaitGroup
	starting, listed := make(chan struct{}, runtime.NumCPU()), make(chan struct{})
	for _, p := range platformNames {
		if !slices.Contains(platforms, p) || i.dockerOnly && p != docker {
			continue
		}
		h := &heat{Began: time.Now(), Machine: contest.DescribeMachine(), Contenders: map[contender]*result{}}
		heats[heatName(i.name, p)] = h
		for _, c := range contenders {
			if c == earlyoom && !i.ofMemory {
				continue
			}
			r := &result{}
			h.Contenders[c] = r
			ready.Add(1)
			counted.Add(1)
			removed.Go(func() {
				<-listed
				contest.Do(heatName(i.name, p)+"/"+string(c), func(_, message string) { r.Failure += message }, func(j *contest.Job) {
					t := &trial{Job: j, incident: i, contender: c, result: r}
					defer counted.Wait()
					defer counted.Done()
					func() {
						defer ready.Done()
						starting <- struct{}{}
						defer func() { <-starting }()
						t.setUp(p)
					}()
					ready.Wait()
					t.play()
				})
			})
		}
	}
	close(listed)
	removed.Wait()
	return heats
}

func (t *trial) setUp(p platformName) {
	t.node = daemons.NewNode(t, node.Config{Memory: p.memory(), PIDs: nodePIDs, Disks: []node.Disk{{Size: cmp.Or(t.incident.disk, smallDisk)}}})
	t.node.Run(client("mkdir", "--mode=777", workDir))
	t.memoryLeft, t.diskLeft = contest.MemoryGauge(t, t.node, contest.ReclaimableCaches), contest.DiskGauge(t, t.node)
	if p == kubernetes {
		t.platform = startKubernetes(t)
	} else {
		t.platform = startDocker(t)
	}

	t.services = append([]service{orders(), cache()}, t.incident.services...)
	var workloads []workload
	for _, s := range t.services {
		if workloads = append(workloads, s.workload); s.prepare != nil {
			s.prepare(t)
		}
	}
	t.platform.serve(workloads...)
	if t.incident.prepare != nil {
		t.incident.prepare(t)
	}
	t.witnesses = map[string]*nodetest.Process{}
	for _, s := range t.services {
		nodetest.Eventually(t, func() error {
			time.Sleep(time.Second / 5)
			return s.warmUp(t)
		})
		if t.innocent(s.name) {
			t.witnesses[s.name] = t.node.Start(client(s.witness...))
		}
	}
	t.log = t.enter()
}

func (t *trial) innocent(name string) bool { return !slices.Contains(t.incident.guilty, name) }

func (t *trial) play() {
	t.began = time.Now()
	stopWatching := t.watch()
	defer stopWatching()
	var load sync.WaitGroup
	defer load.Wait()
	for _, s := range t.services {
		load.Go(func() { t.drive(s) })
	}
	if t.incident.play != nil {
		t.incident.play(t)
	}
	load.Wait()
	t.countJobs()
	stopWatching()

	for _, s := range t.services {
		if witness := t.witnesses[s.name]; witness != nil && !witness.Running() {
			t.result.InnocentsLost = append(t.result.InnocentsLost, s.name)
		}
	}
	t.result.Unhealthy, t.result.OOMKills = covered(t.unhealthy, window), int(t.node.OOMKills())
	// A program that gives its space back at once can do so between two readings.
	errors := t.node.Run(client("sh", "-c", "tail -v -n 5 "+workDir+"/*.errors 2>/dev/null || true"))
	t.result.DiskFull = t.result.DiskFull || noSpace.MatchString(errors)
	t.result.Failure += t.tooBusy
	t.result.Log = t.log() + errors
}
