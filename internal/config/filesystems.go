package config

import (
	"errors"
	"fmt"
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

// filesystemPaths stores the further filesystems, each with its own origin.
func (l *loader) filesystemPaths() store {
	set := func(n *document.Node) error {
		err := merge(l, &l.filesystems, n, checkFilesystemName, func(_, text string) (string, error) { return l.parsePath(text) })
		if err == nil && len(l.filesystems) > maxFilesystems {
			err = n.Errorf("more than %d filesystems", maxFilesystems)
		}
		return err
	}
	return store{target: &l.filesystems, syntax: pairs, set: set, rows: func(f *field) (rows []Setting) {
		for _, fs := range l.Filesystems {
			rows = append(rows, Setting{f.name + "." + fs.Name, fs.Path, l.filesystems[fs.Name].origin})
		}
		return rows
	}}
}
