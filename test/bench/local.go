package main

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/contest"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

// processes runs hogs and bystanders as plain commands, or as local pods of the agent.
type processes struct {
	*arena
	// agent is nil for earlyoom.
	agent    *agenttest.Agent
	standing [bystanders]*nodetest.Process
	// nice is the niceness that restartAgent gives, and idle counts the pods that sleep.
	nice, idle int
	// mourned has the names of those that were evicted.
	mourned map[string]bool
}

func (a *arena) agentFlags() []string {
	return []string{fmt.Sprintf("--eviction-hard=%s<%d", a.resource.signal(), a.threshold), "--eviction-pressure-transition-period=0s"}
}

// enterAgent makes the agent the contender.
func (a *arena) enterAgent(flags ...string) *processes {
	p := &processes{arena: a, mourned: map[string]bool{}, agent: agenttest.Start(a.job, a.node, append(flags, a.agentFlags()...)...)}
	a.contender = p
	return p
}

// restartAgent starts another agent, which takes the pods over.
func (p *processes) restartAgent() {
	p.agent.Stop()
	own, err := unix.Getpriority(unix.PRIO_PROCESS, 0) // The system call gives 20 less the niceness.
	p.check(err)
	p.agent = agenttest.StartAs(p.job, p.node, "nice", append([]string{"-n", fmt.Sprint(p.nice - (20 - own)), "evictd"}, p.agentFlags()...)...)
}

// enterEarlyoom makes earlyoom the contender. It can see and signal only the node's PID
// namespace. The /proc/meminfo that it reads is rewritten with each sample of the observer.
func (a *arena) enterEarlyoom() {
	a.gauge = contest.FeedMeminfo(a.job, a.node, a.gauge)
	level := fmt.Sprintf("%d,%[1]d", a.threshold/node.KiB)
	a.node.Start(node.Cmd("earlyoom", "-M", level, "-s", "100,100", "-r", "0", "-p", "--prefer", "^hog$")).WaitOutput("SIGKILL when")
	a.contender = &processes{arena: a}
}

func (p *processes) launch(name string, priority int, flags ...string) *nodetest.Process {
	args := append([]string{"hog"}, flags...)
	if p.agent == nil {
		return p.node.Start(node.Cmd(args...))
	}
	// Pressure may outlast the last victim by a moment, and the agent then refuses pods.
	nodetest.Eventually(p.job, func() error {
		if metrics, err := p.agent.Get("/metrics"); err != nil || !underPressure.MatchString(metrics) {
			return err
		}
		return errors.New("the node is still under pressure")
	})
	return p.node.Start(node.Cmd(slices.Concat([]string{"evictd", "run", "--strict", "--name", name, fmt.Sprint("--priority=", priority), "--"}, args)...))
}

var underPressure = regexp.MustCompile(`(?m)^evictd_condition\{.*\} 1$`)

func (p *processes) start(h hog) func() bool {
	priority := 0
	if h.outranks {
		priority = 1000
	}
	process := p.launch("hog", priority, h.flags(p.resource)...).WaitOutput("ready")
	return func() bool {
		process.Wait()
		return !strings.Contains(process.Stdout(), "no space") && (p.agent == nil || strings.Contains(process.Stderr(), "was evicted"))
	}
}

func (p *processes) muster() (killed int) {
	if p.idle > 0 {
		for _, record := range p.agent.History() {
			if strings.HasPrefix(record.Name, "idle-") && !p.mourned[record.Name] {
				p.mourned[record.Name] = true
				killed++
			}
		}
	}
	for i, bystander := range p.standing {
		if bystander != nil && bystander.Running() {
			continue
		} else if bystander != nil {
			killed++
		}
		p.standing[i] = p.launch(fmt.Sprint("bystander-", i), 0, fmt.Sprintf("--%s=%d", p.resource, bystanderSize)).WaitOutput("holding")
	}
	return killed
}

// dismiss ends the bystanders and the agent, to leave the node to another contender.
func (p *processes) dismiss() {
	p.dismissBystanders()
	p.agent.Stop()
}

func (p *processes) dismissBystanders() {
	for _, bystander := range p.standing {
		if bystander != nil && bystander.Running() {
			bystander.Signal(unix.SIGTERM)
			bystander.Wait()
		}
	}
	clear(p.standing[:])
}
