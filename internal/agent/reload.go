package agent

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/evictd/evictd/internal/config"
)

// reloader holds the settings in effect, and replaces them on SIGHUP. The core's timers go on.
type reloader struct {
	options Options
	// resyncs are called after each change.
	resyncs []func()
	current atomic.Pointer[loaded]
}

// loaded is replaced whole, never changed.
type loaded struct {
	settings *config.Settings
	warnings []string
	// err is why the last reload failed.
	err error
}

func newReloader(options Options) *reloader {
	r := &reloader{options: options}
	r.current.Store(&loaded{settings: options.Settings})
	return r
}

func (r *reloader) settings() *config.Settings { return r.current.Load().settings }
func (r *reloader) warnings() []string         { return r.current.Load().warnings }
func (r *reloader) err() error                 { return r.current.Load().err }

func (r *reloader) apply(settings *config.Settings) {
	_ = r.options.Log.SetLevel(settings.LogLevel) // The settings hold no bad level.
	r.warn(loaded{settings: settings}, append(r.options.Settings.NeedingRestart(settings), settings.Warnings...))
	for _, resync := range r.resyncs {
		resync()
	}
}

// warn puts next into effect with further warnings.
func (r *reloader) warn(next loaded, warnings []string) {
	next.warnings = slices.Concat(next.warnings, warnings)
	r.current.Store(&next)
	for _, warning := range warnings {
		r.options.Log.Warn("check the settings", "warning", warning)
	}
}

// run serves reloads until the context ends. hostWarnings may wait for a hung filesystem, so it follows apply.
func (r *reloader) run(ctx context.Context, hostWarnings func(context.Context, *config.Settings) []string) {
	for {
		if current := *r.current.Load(); current.err == nil {
			if warnings := hostWarnings(ctx, current.settings); ctx.Err() == nil {
				r.warn(current, warnings)
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-r.options.Reloads:
		}
		if settings, err := r.options.Load(); err != nil {
			r.current.Store(&loaded{r.settings(), r.warnings(), err})
			r.options.Log.Error("refused to reload; keeping the old settings", "error", err)
		} else {
			r.apply(settings)
			r.options.Log.Info("reloaded the settings")
		}
	}
}
