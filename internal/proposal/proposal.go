package proposal

import (
	"errors"
	"fmt"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/config"
	"github.com/evictd/evictd/internal/runtime/docker"
	"github.com/evictd/evictd/internal/runtime/kube"
	"github.com/evictd/evictd/pod"
	"github.com/evictd/evictd/stats"
)

// Proposal is a settings file, with what an agent would make of it.
type Proposal struct {
	Text     string
	Settings *config.Settings
	// Warnings say what could not be found out. The text has them too.
	Warnings []string
	host     Host
}

type proposer struct {
	Host
	Given
	file
	warnings []string
}

// Check refuses the settings that nothing can be proposed for.
func (g Given) Check() error {
	if g.Uses(kube.Name) {
		return errors.New("init is not for a Kubernetes node, whose thresholds must stay above the kubelet's; start from deploy/kubernetes/config.yaml")
	}
	return nil
}

// Propose fails if the agent would not take the file, as when there are more databases than there may be rules.
func Propose(host Host, given Given) (Proposal, error) {
	p := &proposer{Host: host, Given: given, file: file{chosen: given.Chosen}}
	p.proposeRuntimes()
	p.proposeHard()
	p.proposeStall()
	p.describeSwap()
	p.proposeRecovery()
	p.proposeProcessKill()
	p.proposeTrimming()
	p.proposeBuildCache()
	p.proposeProtection()
	text, err := p.render(fmt.Sprintf(`Settings that "evictd init" proposed for %s. "evictd check" shows the rest.`, given.NodeName))
	if err != nil {
		return Proposal{}, err
	}
	settings, err := config.Parse("the proposed file", text)
	return Proposal{Text: text, Settings: settings, Warnings: p.warnings, host: host}, err
}

func (p *proposer) warn(at *section, format string, args ...any) {
	at.explain(format, args...)
	p.warnings = append(p.warnings, fmt.Sprintf(format, args...))
}

// MetNow describes each threshold that the host is already past.
func (p Proposal) MetNow() (met []string) {
	summary := p.host.Summary
	// The readings are as old as the look at the slowest disk.
	now := stats.Instant(1)
	for _, signal := range eviction.Signals(&summary) {
		now = max(now, signal.Reading(&summary, now).Time)
	}
	_, decision := eviction.Step(p.Settings.Policy, eviction.State{}, eviction.Input{Now: now, Summary: summary})
	for _, status := range decision.Thresholds {
		if signal := status.Threshold.Signal; status.Met {
			met = append(met, fmt.Sprintf("%s, with %s left", config.DescribeThreshold(status), config.FormatAmount(signal, signal.Reading(&summary, now).Available)))
		}
	}
	return met
}

// Amend applies the rules to a recorded container. A recording has no labels, so it gets those of today's container
// of its name.
func (p Proposal) Amend(recorded pod.Pod) pod.Pod {
	if recorded.Runtime != docker.Name {
		return recorded
	}
	var labels map[string]string
	for _, d := range p.host.Daemons {
		for _, c := range d.Containers {
			if d.Namespace == recorded.Namespace && c.Name == recorded.Name {
				labels = c.Labels
			}
		}
	}
	return p.Settings.RuleFor(recorded.Name, labels).Apply(recorded)
}
