package config

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/sys/document"
)

// Each filesystem costs a worker and some metric series.
const maxFilesystems = 64

var filesystemName = regexp.MustCompile(`^[a-z0-9][a-z0-9-]{0,62}$`)

func checkFilesystemName(name string) error {
	for _, signal := range append([]eviction.Signal{eviction.PodStorageLimit}, builtInSignals...) {
		if prefix, _, _ := strings.Cut(string(signal), "."); strings.EqualFold(name, prefix) {
			return fmt.Errorf("the name is taken by the built-in signal %s", signal)
		}
	}
	// A filesystem is a source in the status and the metrics, beside these.
	if slices.Contains([]string{"allocatable", "checkpoint", "history", "pids", "stall"}, name) {
		return errors.New("the name is taken by one of the agent's own sources")
	}
	if !filesystemName.MatchString(name) {
		return errors.New("a filesystem's name is up to 63 lower-case letters, digits and hyphens, and does not start with a hyphen")
	}
	return nil
}

func (l *loader) setFilesystems(n *document.Node) error {
	if n.Kind != document.Null {
		if err := n.Expect(document.Map); err != nil {
			return err
		}
	}
	if n.Kind == document.Null || l.layer.origin == originFlag && len(n.Children) == 0 {
		l.filesystems = entries[string, string]{}
	}
	for _, child := range n.Children {
		if err := checkFilesystemName(child.Key); err != nil {
			return child.Errorf("%w", err)
		}
		if child.Kind == document.Null && l.layer.dropIn {
			delete(l.filesystems, child.Key)
			continue
		}
		path, err := document.Parse(child, l.parsePath)
		if err != nil {
			return err
		}
		l.filesystems[child.Key] = entry[string]{given{l.layer.origin, child}, path}
	}
	if len(l.filesystems) > maxFilesystems {
		return n.Errorf("more than %d filesystems", maxFilesystems)
	}
	l.Filesystems = nil
	for _, name := range slices.Sorted(maps.Keys(l.filesystems)) {
		l.Filesystems = append(l.Filesystems, Filesystem{name, l.filesystems[name].value})
	}
	return nil
}

func (l *loader) showFilesystems() []Setting {
	var rows []Setting
	for _, fs := range l.Filesystems {
		rows = append(rows, Setting{fieldFilesystems + "." + fs.Name, fs.Path, l.filesystems[fs.Name].origin})
	}
	return rows
}
