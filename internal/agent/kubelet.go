package agent

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/config"
	"github.com/evictd/evictd/internal/runtime/kube"
	"github.com/evictd/evictd/internal/runtime/kubelet"
	"github.com/evictd/evictd/internal/sys/wait"
)

// kubeletNews holds what was last found of the kubelet. The looking is a worker of its own, so that a kubelet
// or an API server that hangs holds up neither the start nor a reload.
type kubeletNews struct {
	// finder is nil for an agent that has no kubelet's pods.
	finder *kubelet.Finder
	found  atomic.Pointer[kubelet.Findings]
	// changed tells of new findings, and again asks for some.
	changed, again wait.Signal
}

func newKubeletNews(settings *config.Settings) *kubeletNews {
	k := &kubeletNews{changed: wait.NewSignal(), again: wait.NewSignal()}
	if settings.Uses(kube.Name) {
		k.finder = new(kube.KubeletFinder(&settings.Settings))
		k.found.Store(&kubelet.Findings{Pending: true})
	}
	return k
}

func (k *kubeletNews) follow(ctx context.Context, settings func() *config.Settings) {
	if k.finder == nil {
		return
	}
	k.finder.Follow(ctx, func() string { return settings().RootDir }, k.again, func(found kubelet.Findings) {
		k.found.Store(&found)
		k.changed.Send()
	})
}

// inform returns the settings with the latest findings in them.
func (k *kubeletNews) inform(settings *config.Settings) (*config.Settings, error) {
	if k.finder == nil {
		return settings, nil
	}
	return settings.Beside(*k.found.Load())
}

// logKubelet says what the kubelet's settings have made of the agent's, if that is news.
func logKubelet(log *slog.Logger, before, now *config.Settings) {
	if now.KubeletSource == "" || now.KubeletSource == before.KubeletSource && now.Kubelet == before.Kubelet && slices.Equal(now.Thresholds, before.Thresholds) {
		return
	}
	var thresholds []string
	for _, t := range now.Policy.Thresholds {
		thresholds = append(thresholds, config.DescribeThreshold(eviction.ThresholdStatus{Threshold: t}))
	}
	log.Info("read the kubelet's settings", "source", now.KubeletSource, "rootDir", now.RootDir, "criSocket", now.CRISocket,
		"ownThresholds", strings.Join(thresholds, ", "))
}
