package config

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/sys/document"
	"github.com/evictd/evictd/internal/sys/quantity"
)

// entry is one value of a map setting.
type entry[T any] struct {
	source
	value T
}

type entries[K comparable, T any] map[K]entry[T]

// builtInSignals take thresholds, and are in the order in which those are listed.
var builtInSignals = []eviction.Signal{
	eviction.MemoryAvailable, eviction.AllocatableMemoryAvailable, eviction.MemoryStall,
	eviction.NodeFsAvailable, eviction.NodeFsInodesFree,
	eviction.ImageFsAvailable, eviction.ImageFsInodesFree,
	eviction.ContainerFsAvailable, eviction.ContainerFsInodesFree,
	eviction.PIDAvailable,
}

func defaultHard() entries[eviction.Signal, eviction.Value] {
	byDefault := source{origin: originDefault}
	return entries[eviction.Signal, eviction.Value]{
		eviction.MemoryAvailable:   {byDefault, eviction.Value{Quantity: 100 << 20}},
		eviction.NodeFsAvailable:   {byDefault, eviction.Value{Fraction: quantity.Fraction("10")}},
		eviction.NodeFsInodesFree:  {byDefault, eviction.Value{Fraction: quantity.Fraction("5")}},
		eviction.ImageFsAvailable:  {byDefault, eviction.Value{Fraction: quantity.Fraction("15")}},
		eviction.ImageFsInodesFree: {byDefault, eviction.Value{Fraction: quantity.Fraction("5")}},
	}
}

func (l *loader) signals() []eviction.Signal {
	signals := slices.Clone(builtInSignals)
	for _, name := range slices.Sorted(maps.Keys(l.filesystems)) {
		bytes, inodes := eviction.FilesystemSignals(name)
		signals = append(signals, bytes, inodes)
	}
	return signals
}

// hardThresholds is bySignal for the one map that has defaults.
func (l *loader) hardThresholds() store {
	s := bySignal(l, &l.hard, thresholdPairs, eviction.ParseValue)
	set := s.set
	s.set = func(n *document.Node) error {
		if isMainFile := !l.layer.dropIn && l.layer.origin != originFlag; isMainFile && !l.mergeDefaults {
			clear(l.hard)
		}
		err := set(n)
		// In evictd's own drop-ins null undoes an earlier file; only 0% turns a default off.
		for signal, initial := range defaultHard() {
			isNull := func(child *document.Node) bool { return child.Key == string(signal) && child.Kind == document.Null }
			if l.layer.dropIn && !l.layer.kubelet && (n.Kind == document.Null || slices.ContainsFunc(n.Children, isNull)) {
				l.hard[signal] = initial
			}
		}
		return err
	}
	return s
}

func parseGrace(_ eviction.Signal, text string) (time.Duration, error) { return parseDuration(text) }

// bySignal stores a map whose keys are signals.
func bySignal[T any](l *loader, target *entries[eviction.Signal, T], form syntax, parse func(eviction.Signal, string) (T, error)) store {
	return store{target: target, syntax: form, set: func(n *document.Node) error {
		// The kubelet's flags replace the whole map.
		if l.kubelet && l.layer.origin == originFlag {
			clear(*target)
		}
		return merge(l, target, n, l.checkSignal, parse)
	}}
}

// merge lays the present layer's entries over the earlier ones. Null, or an empty flag, clears them.
func merge[K ~string, T any](l *loader, into *entries[K, T], n *document.Node, checkKey func(K) error, parse func(K, string) (T, error)) error {
	if *into == nil || n.Kind == document.Null || l.layer.origin == originFlag && len(n.Children) == 0 {
		*into = entries[K, T]{}
	}
	if n.Kind != document.Null && n.Kind != document.Map {
		return n.Expect(document.Map)
	}
	for _, child := range n.Children {
		key := K(child.Key)
		if err := checkKey(key); err != nil {
			return child.Wrap(err)
		}
		switch value, err := document.Parse(child, func(text string) (T, error) { return parse(key, text) }); {
		case child.Kind == document.Null && l.layer.dropIn:
			delete(*into, key)
		case err != nil:
			return err
		case l.layer.kubelet && eviction.Signal(key).Filesystem() == "containerfs":
			l.warnAt(child, "ignored, as the kubelet takes no settings for containerfs")
		default:
			(*into)[key] = entry[T]{source{l.layer.origin, child}, value}
		}
	}
	return nil
}

func (l *loader) checkSignal(signal eviction.Signal) error {
	known, name := l.signals(), signal.Filesystem()
	if slices.Contains(known, signal) {
		return nil
	}
	bytes, inodes := eviction.FilesystemSignals(name)
	if nearest, edits := document.Nearest(string(signal), known); edits > 1 && (signal == bytes || signal == inodes) && checkFilesystemName(name) == nil {
		return fmt.Errorf("unknown signal; did you mean %q? A further filesystem needs --filesystem %s=PATH", nearest, name)
	}
	return fmt.Errorf("unknown signal; %s", document.Suggest(string(signal), known))
}
