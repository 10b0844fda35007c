package config

import (
	"fmt"
	"slices"
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/runtime/cri"
	"github.com/evictd/evictd/internal/runtime/docker"
	"github.com/evictd/evictd/internal/runtime/kube"
	"github.com/evictd/evictd/internal/runtime/local"
	"github.com/evictd/evictd/internal/runtime/runc"
	"github.com/evictd/evictd/internal/runtime/systemd"
	"github.com/evictd/evictd/internal/sys/document"
)

// A value's origin is one of these, or the path of a file.
const (
	originDefault = "default"
	originFlag    = "flag"
)

// layer is one source of settings: a file or the command line.
type layer struct {
	origin string
	values map[string]*document.Node // by field name
	// dir is what relative paths start from; empty for the working directory.
	dir     string
	kubelet bool
	dropIn  bool
}

// given is where a value was set.
type given struct {
	origin string
	node   *document.Node
}

// loader applies layers, one over another, to the settings.
type loader struct {
	Settings
	uid    int
	fields []field
	given  map[string]given // by field name
	layer  layer            // the one being applied
	// kubelet is set when the first file is a KubeletConfiguration.
	kubelet bool

	hard, soft, reclaim entries[eviction.Signal, eviction.Value]
	grace               entries[eviction.Signal, time.Duration]
	filesystems         entries[string, string]
	enforced            []string
	accounting          string
	isolation           bool
	mergeDefaults       bool
}

func newLoader(uid int) *loader {
	l := &loader{uid: uid, given: map[string]given{}, hard: defaultHard()}
	l.fields = slices.Concat(l.table(), l.containerTable(), l.collectionTable(), l.kubernetesTable(), l.admissionTable(), l.hookTable())
	return l
}

// Load reads the defaults, --config, --config-dir and the flags, later ones
// winning. It changes nothing on the host, and reads the files anew each time.
func (f *Flags) Load() (*Settings, error) {
	l := newLoader(f.uid)
	layers, err := l.readFiles(f.config, f.configDir)
	if err != nil {
		return nil, err
	}
	flags, err := f.layer(l.fields)
	if err != nil {
		return nil, err
	}
	if err := l.load(append(layers, flags)); err != nil {
		return nil, err
	}
	l.backstop = l.readBackstop()
	l.setBackstops()
	return new(l.Settings), nil
}

func (l *loader) load(layers []layer) error {
	l.kubelet = layers[0].kubelet

	// Thresholds come last, as they depend on the filesystems of every layer.
	for _, thresholds := range []bool{false, true} {
		for _, field := range l.fields {
			if field.bySignal() != thresholds {
				continue
			}
			if err := l.apply(field, layers); err != nil {
				return err
			}
		}
	}
	if err := l.derive(); err != nil {
		return err
	}
	if err := l.checkCollection(); err != nil {
		return err
	}
	if err := l.buildPolicy(); err != nil {
		return err
	}
	l.WorkingSet = l.accounting == "workingSet"
	l.warnOfDoubtfulSettings()
	l.listSettings()
	return nil
}

// apply sets one field from its default and then from each layer, so that a bad
// value is an error even where a later one hides it.
func (l *loader) apply(f field, layers []layer) error {
	if err := l.reset(f); err != nil {
		return err
	}
	for _, l.layer = range layers {
		n := l.layer.values[f.name]
		if n == nil || l.comesTooLate(f, n) {
			continue
		}
		var err error
		switch {
		case n.Kind == document.Null && !l.layer.dropIn:
			// A key whose entries are all commented out.
		case !f.bySignal() && (n.Kind == document.Null || l.meansDefault(f, n)):
			err = l.reset(f)
		default:
			l.given[f.name] = given{l.layer.origin, n}
			err = f.store.set(n)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *loader) reset(f field) error {
	n := &document.Node{Source: "the default " + f.name, Text: f.initial}
	if text, ok := kubeletDefaults[f.name]; ok && l.kubelet {
		n.Text = text
	}
	if n.Text != "" {
		n.Kind = document.Scalar
	}
	l.layer, l.given[f.name] = layer{origin: originDefault}, given{originDefault, n}
	return f.store.set(n)
}

func (l *loader) warn(format string, args ...any) {
	l.Warnings = append(l.Warnings, fmt.Sprintf(format, args...))
}

func (l *loader) setRuntimes(n *document.Node) (err error) {
	if l.Runtimes, err = parseList(n, oneOf(local.Name, systemd.Name, cri.Name, docker.Name, runc.Name, kube.Name)); err == nil && len(l.Runtimes) == 0 {
		return n.Errorf("no runtime is named; use --dry-run to watch without evicting")
	}
	return err
}

func (l *loader) setEnforced(n *document.Node) (err error) {
	l.enforced, err = parseList(n, oneOf("pods", "none",
		"system-reserved", "kube-reserved", "system-reserved-compressible", "kube-reserved-compressible"))
	if len(l.enforced) > 1 && slices.Contains(l.enforced, "none") {
		return n.Errorf(`"none" must stand alone`)
	}
	return err
}
