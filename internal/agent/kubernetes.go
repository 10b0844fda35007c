package agent

import (
	"context"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/runtime/cri"
	"github.com/evictd/evictd/internal/runtime/kube"
	"github.com/evictd/evictd/stats"
)

func (a *agent) connectKubernetes(ctx context.Context) error {
	client, err := cri.NewClient(a.Settings.CRISocket, a.Settings.ImageSocket)
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, client.Close)
	runtime, err := kube.New(kube.Config{
		Kubeconfig: a.Settings.Kubeconfig, NodeName: a.Settings.NodeName, CRI: client,
		Hierarchy: a.hierarchy, NodeCgroup: a.Settings.NodeCgroup, RunDir: a.dirs.run, Pods: a.roster,
		Settings: a.kubeSettings, Admit: a.Admit, Used: a.imageUsed, Moved: a.place, Log: a.Log.Logger,
		Disk: func(uid string) stats.Disk { return a.provider.Summary().Pods[uid].Disk },
	})
	if err != nil {
		return err
	}
	name := a.follow(kube.Name, runtime)
	a.collectFrom(name, cri.Store{Client: client, ImagesOnly: true}, collectOptions{PressureOnly: true, Check: runtime.CheckContainers})
	a.observers = append(a.observers, func(decision eviction.Decision) { runtime.Observe(decision, a.view.Load().ready, a.drain.closed()) })
	return nil
}

func (a *agent) kubeSettings() kube.Settings {
	settings := a.current.Load().settings
	return kube.Settings{
		RootDir: settings.RootDir, MemoryTaintEffect: settings.MemoryTaintEffect,
		ProtectingNamespaces: settings.ProtectingNamespaces, DryRun: settings.DryRun,
	}
}
