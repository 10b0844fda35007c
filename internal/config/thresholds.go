package config

import (
	"slices"
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/sys/document"
	"github.com/evictd/evictd/internal/sys/quantity"
)

// entry is one value of a map setting.
type entry[T any] struct {
	given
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
	byDefault := given{origin: originDefault}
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
	for _, fs := range l.Filesystems {
		bytes, inodes := eviction.FilesystemSignals(fs.Name)
		signals = append(signals, bytes, inodes)
	}
	return signals
}

func (l *loader) setHard(n *document.Node) error {
	if isMainFile := !l.layer.dropIn && l.layer.origin != originFlag; isMainFile && n.Kind == document.Map && !l.mergeDefaults {
		clear(l.hard)
	}
	if err := mergeBySignal(l, &l.hard, n, eviction.ParseValue); err != nil {
		return err
	}
	// In evictd's own drop-ins null undoes an earlier file; only 0% turns a default off.
	if l.layer.dropIn && !l.layer.kubelet {
		for signal, initial := range defaultHard() {
			undone := n.Kind == document.Null || slices.ContainsFunc(n.Children, func(child *document.Node) bool {
				return child.Key == string(signal) && child.Kind == document.Null
			})
			if undone {
				l.hard[signal] = initial
			}
		}
	}
	return nil
}

func (l *loader) setSoft(n *document.Node) error {
	return mergeBySignal(l, &l.soft, n, eviction.ParseValue)
}

func (l *loader) setReclaim(n *document.Node) error {
	return mergeBySignal(l, &l.reclaim, n, eviction.ParseMinimumReclaim)
}

func (l *loader) setGrace(n *document.Node) error {
	return mergeBySignal(l, &l.grace, n, func(_ eviction.Signal, text string) (time.Duration, error) {
		return parseDuration(text)
	})
}

// mergeBySignal lays the present layer's entries over the earlier ones.
func mergeBySignal[T any](l *loader, into *entries[eviction.Signal, T], n *document.Node,
	parse func(eviction.Signal, string) (T, error),
) error {
	if l.layer.origin == originDefault {
		return nil
	}
	// A flag replaces the whole map as the kubelet's does, or if it is empty.
	replaces := l.layer.origin == originFlag && (l.kubelet || len(n.Children) == 0)
	if *into == nil || replaces || n.Kind == document.Null {
		*into = entries[eviction.Signal, T]{}
	}
	if n.Kind == document.Null {
		return nil
	}
	if err := n.Expect(document.Map); err != nil {
		return err
	}
	known := l.signals()
	for _, child := range n.Children {
		signal := eviction.Signal(child.Key)
		if !slices.Contains(known, signal) {
			return unknownSignal(child, known)
		}
		if child.Kind == document.Null && l.layer.dropIn {
			delete(*into, signal)
			continue
		}
		value, err := document.Parse(child, func(text string) (T, error) { return parse(signal, text) })
		if err != nil {
			return err
		}
		if l.layer.kubelet && signal.Filesystem() == "containerfs" {
			l.warn("%v", child.Errorf("ignored, as the kubelet takes no settings for containerfs"))
			continue
		}
		(*into)[signal] = entry[T]{given{l.layer.origin, child}, value}
	}
	return nil
}

func unknownSignal(n *document.Node, known []eviction.Signal) error {
	names := make([]string, len(known))
	for i, signal := range known {
		names[i] = string(signal)
	}
	signal := eviction.Signal(n.Key)
	name := signal.Filesystem()
	bytes, inodes := eviction.FilesystemSignals(name)
	if nearest, edits := document.Nearest(n.Key, names); edits > 1 && (signal == bytes || signal == inodes) && checkFilesystemName(name) == nil {
		return n.Errorf("unknown signal; did you mean %q? A further filesystem needs --filesystem %s=PATH", nearest, name)
	}
	return n.Errorf("unknown signal; %s", document.Suggest(n.Key, names))
}
