package agent

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/evictd/evictd/internal/config"
)

// reloader holds the settings in effect, and replaces them on SIGHUP or when the kubelet has changed.
// The core's timers go on.
type reloader struct {
	options Options
	// resyncs are called after each change.
	resyncs []func()
	current atomic.Pointer[loaded]
	kubelet *kubeletNews
	// logged has the warnings that are not to be logged again.
	logged []string
}

// loaded is replaced whole, never changed.
type loaded struct {
	settings *config.Settings
	warnings []string
	// err is why the last reload failed.
	err error
}

func newReloader(options Options) (*reloader, error) {
	r := &reloader{options: options, kubelet: newKubeletNews(options.Settings)}
	settings, err := r.kubelet.inform(options.Settings)
	r.options.Settings = settings
	r.current.Store(&loaded{settings: settings})
	return r, err
}

func (r *reloader) settings() *config.Settings { return r.current.Load().settings }
func (r *reloader) warnings() []string         { return r.current.Load().warnings }
func (r *reloader) err() error                 { return r.current.Load().err }

func (r *reloader) apply(settings *config.Settings, reloadErr error) {
	_ = r.options.Log.SetLevel(settings.LogLevel) // The settings hold no bad level.
	r.warn(loaded{settings: settings, err: reloadErr}, append(r.options.Settings.NeedingRestart(settings), settings.Warnings...))
	for _, resync := range r.resyncs {
		resync()
	}
}

// warn puts next into effect with further warnings.
func (r *reloader) warn(next loaded, warnings []string) {
	next.warnings = slices.Concat(next.warnings, warnings)
	r.current.Store(&next)
	for _, warning := range warnings {
		if !slices.Contains(r.logged, warning) {
			r.options.Log.Warn("check the settings", "warning", warning)
		}
	}
}

// run serves reloads and news of the kubelet until the context ends. hostWarnings may wait for a hung
// filesystem, so it follows apply.
func (r *reloader) run(ctx context.Context, hostWarnings func(context.Context, *config.Settings) []string) {
	for changed := true; ; {
		// Until the kubelet has been looked for, the paths and thresholds are not the final ones.
		if current := *r.current.Load(); changed && !current.settings.Kubelet.Pending {
			if warnings := hostWarnings(ctx, current.settings); ctx.Err() == nil {
				r.warn(current, warnings)
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-r.kubelet.changed:
			changed = r.learn()
		case <-r.options.Reloads:
			changed = r.reload()
		}
	}
}

// reload reports whether it has replaced the settings.
func (r *reloader) reload() bool {
	r.kubelet.again.Send()
	settings, err := r.options.Load()
	if err == nil {
		settings, err = r.kubelet.inform(settings)
	}
	if err != nil {
		r.current.Store(&loaded{r.settings(), r.warnings(), err})
		r.options.Log.Error("refused to reload; keeping the old settings", "error", err)
		return false
	}
	r.logged = nil
	r.apply(settings, nil)
	r.options.Log.Info("reloaded the settings")
	return true
}

// learn is reload for a change on the kubelet's side.
func (r *reloader) learn() bool {
	before := r.settings()
	settings, err := r.kubelet.inform(before)
	if err != nil {
		r.options.Log.Error("cannot follow the kubelet; keeping the old settings", "error", err)
		return false
	}
	r.logged = r.warnings()
	r.apply(settings, r.err())
	logKubelet(r.options.Log.Logger, before, settings)
	return true
}
