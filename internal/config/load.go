package config

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/runtime/kubelet"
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
	// misplaced names a threshold that stands where nothing reads it. A kubelet starts regardless.
	misplaced error
}

// loader applies layers, one over another, to the settings.
type loader struct {
	Settings
	uid    int
	fields []*field
	layer  layer // the one being applied
	// kubelet is set when the first file is a KubeletConfiguration.
	kubelet bool
	// misplaced is the first layer's that has one.
	misplaced error

	// found is what is known of the kubelet beside the agent.
	found kubelet.Findings

	hard, soft, reclaim     entries[eviction.Signal, eviction.Value]
	lead                    entries[eviction.Signal, eviction.Value]
	grace                   entries[eviction.Signal, time.Duration]
	filesystems             entries[string, string]
	enforced                []string
	accounting, processKill string
	isolation               bool
	mergeDefaults           bool
}

func newLoader(uid int) *loader {
	l := &loader{uid: uid, hard: defaultHard()}
	l.fields = l.table()
	return l
}

// Load reads the defaults, --config, --config-dir and the flags, later ones
// winning. It changes nothing on the host, and reads the files anew each time.
func (f *Flags) Load() (*Settings, error) {
	l, err := f.load()
	if err != nil {
		return nil, err
	}
	return new(l.Settings), nil
}

func (f *Flags) load() (*loader, error) {
	l := newLoader(f.uid)
	layers, err := l.readFiles(f.config, f.configDir)
	if err := cmp.Or(err, f.err); err != nil {
		return nil, err
	}
	l.given = &given{f.uid, append(layers, f.layer), slices.Clone(l.Warnings)}
	if err := l.load(l.given.layers...); err != nil {
		return nil, err
	}
	return l, nil
}

// RunDir finds the run directory even when Load would fail, for cleaning up after
// an agent. If the files cannot say, it is that of the flag or the default, and
// the error is why.
func (f *Flags) RunDir() (string, error) {
	l := newLoader(f.uid)
	runDir := l.fieldOf(&l.RunDir)
	files, err := l.readFiles(f.config, f.configDir)
	if err == nil {
		err = l.apply(runDir, append(files, f.layer)...)
	}
	if err != nil && l.apply(runDir, f.layer) != nil {
		return runDir.initial, err
	}
	return l.RunDir, err
}

func (l *loader) load(layers ...layer) error {
	l.kubelet = layers[0].kubelet
	for _, y := range layers {
		l.misplaced = cmp.Or(l.misplaced, y.misplaced)
	}

	// The maps by signal come last, as they depend on the filesystems of every layer.
	for _, bySignal := range []bool{false, true} {
		for _, f := range l.fields {
			if f.isBySignal() != bySignal {
				continue
			}
			if err := l.apply(f, layers...); err != nil {
				return err
			}
		}
	}
	if err := cmp.Or(l.derive(), l.checkImageGC()); err != nil {
		return err
	}
	l.learnKubelet()
	l.adoptKubeletPaths()
	l.followKubelet()
	if err := l.buildPolicy(); err != nil {
		return err
	}
	l.setBackstops()
	l.deriveKubeletGC()
	l.warnOfDoubtfulSettings()
	l.warnOfIdleRuleFields()
	l.listSettings()
	return nil
}

// apply sets one field from its default and then from each layer, so that a bad
// value is an error even where a later one hides it.
func (l *loader) apply(f *field, layers ...layer) error {
	err := l.reset(f)
	for _, l.layer = range layers {
		switch n := l.layer.values[f.name]; {
		case err != nil:
			return err
		case n == nil:
		case n.Kind == document.Null && !l.layer.dropIn:
			// A key whose entries are all commented out.
		case f.mainFileOnly && l.layer.dropIn:
			l.warnAt(n, "has no effect in a drop-in; set it in the --config file")
		case n.Kind == document.Null && !f.isBySignal():
			err = l.reset(f)
		case f.kubeletZeroIsUnset && l.layer.kubelet && isZeroDuration(n):
			l.warnAt(n, "0s means the default of %s in a %s; use --%s=0s for zero", f.initial, kubeletKind, f.flag)
			err = l.reset(f)
		default:
			err = l.set(f, n)
		}
	}
	return err
}

func (l *loader) set(f *field, n *document.Node) error {
	f.source = source{l.layer.origin, n}
	if err := f.set(n); err != nil || f.check == nil {
		return err
	}
	return n.Wrap(f.check())
}

func (l *loader) reset(f *field) error {
	n := &document.Node{Source: "the default " + f.name, Kind: document.Scalar, Text: f.initial}
	if l.kubelet {
		n.Text = cmp.Or(f.kubeletInitial, f.initial)
	}
	l.layer, f.source = layer{origin: originDefault}, source{originDefault, n}
	if n.Text != "" {
		return l.set(f, n)
	}
	if !f.isBySignal() { // The hard thresholds start with their defaults.
		f.value().SetZero()
	}
	return nil
}

func (l *loader) warn(format string, args ...any) {
	l.Warnings = append(l.Warnings, fmt.Sprintf(format, args...))
}

// warnAt begins the warning with the node's source, line and field.
func (l *loader) warnAt(n *document.Node, format string, args ...any) {
	l.warn("%v", n.Errorf(format, args...))
}
