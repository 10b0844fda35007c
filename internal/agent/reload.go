package agent

import (
	"context"
	"fmt"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/config"
	"github.com/evictd/evictd/internal/recording"
)

// configuration is the settings in effect. It is replaced whole, never changed.
type configuration struct {
	settings *config.Settings
	policy   eviction.Policy
	recorded *recording.Settings
	warnings []string
	// reloadErr is why the last reload was refused.
	reloadErr    error
	stopTriggers context.CancelFunc
}

// apply puts settings into effect. The timers are in the loop's state, and go on.
func (a *agent) apply(ctx context.Context, settings *config.Settings, warnings []string) {
	next := &configuration{settings: settings, policy: settings.Policy, warnings: append(warnings, settings.Warnings...)}
	next.policy.DryRun = settings.DryRun
	next.recorded = &recording.Settings{Policy: next.policy, WorkingSet: settings.WorkingSet, CountSwap: settings.CountSwap}

	if a.systemd != nil {
		a.systemd.SetRules(settings.SystemdPods)
	}
	next.stopTriggers = a.startTriggers(ctx, settings)
	_ = a.Log.SetLevel(settings.LogLevel) // The settings hold no bad level.
	a.metrics.Expect(next.policy)
	a.events.Resize(settings.EventBufferSize)
	for _, hook := range settings.Hooks {
		a.metrics.HookFailures.WithLabelValues(hook.Name) // So that the first shows as an increase.
	}
	if previous := a.current.Swap(next); previous != nil {
		previous.stopTriggers()
	}
	a.place()
	a.collector.Resync()
	for _, f := range a.followers {
		f.Resync()
	}
	for _, warning := range next.warnings {
		a.Log.Warn("check the settings", "warning", warning)
	}
}

func (a *agent) serveReloads(ctx context.Context) {
	a.addHostWarnings(ctx, a.Settings)
	for {
		select {
		case <-ctx.Done():
			return
		case <-a.Reloads:
		}
		settings, err := a.Load()
		if err != nil {
			kept := *a.current.Load()
			kept.reloadErr = err
			a.current.Store(&kept)
			a.Log.Error("refused to reload; keeping the old settings", "error", err)
			continue
		}
		a.apply(ctx, settings, a.needingRestart(settings))
		a.Log.Info("reloaded the settings")
		a.addHostWarnings(ctx, settings)
	}
}

// needingRestart warns of the changed settings that a reload cannot apply.
func (a *agent) needingRestart(next *config.Settings) (warnings []string) {
	for _, setting := range [][3]string{
		{"runtime", fmt.Sprint(a.Settings.Runtimes), fmt.Sprint(next.Runtimes)},
		{"stateDir", a.Settings.StateDir, next.StateDir},
		{"runDir", a.Settings.RunDir, next.RunDir},
		{"socket", a.Settings.Socket, next.Socket},
		{"listen", a.Settings.Listen, next.Listen},
		{"nodeCgroup", a.Settings.NodeCgroup, next.NodeCgroup},
		{"hostnameOverride", a.Settings.NodeName, next.NodeName},
		{"containerRuntimeEndpoint", a.Settings.CRISocket, next.CRISocket},
		{"imageServiceEndpoint", a.Settings.ImageSocket, next.ImageSocket},
		{"nriGate", fmt.Sprint(a.Settings.NRIGate), fmt.Sprint(next.NRIGate)},
		{"nriEndpoint", a.Settings.NRISocket, next.NRISocket},
		{"dockerEndpoints", fmt.Sprint(a.Settings.DockerSockets), fmt.Sprint(next.DockerSockets)},
		{"runcRoots", fmt.Sprint(a.Settings.RuncRoots), fmt.Sprint(next.RuncRoots)},
		{"kubeconfig", a.Settings.Kubeconfig, next.Kubeconfig},
		{"logFormat", a.Settings.LogFormat, next.LogFormat},
	} {
		if name, running, wanted := setting[0], setting[1], setting[2]; running != wanted {
			warnings = append(warnings, fmt.Sprintf("%s stays %q until the agent is restarted", name, running))
		}
	}
	return warnings
}
