// Package freezer freezes pods so that no crash can leave one frozen: each is
// marked first, and only what is marked is ever thawed.
package freezer

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"github.com/evictd/evictd/cgroups"
	"github.com/evictd/evictd/internal/sys/jsonfile"
)

const markVersion = 1

// mark names a cgroup by identity, since its path may be used again.
type mark struct {
	Cgroup string `json:"cgroup"`
	ID     uint64 `json:"id"`
}

// Freezer is safe for concurrent use.
type Freezer struct {
	hierarchy cgroups.Hierarchy
	directory string

	mu sync.Mutex
	// frozen has each pod's marks too, by path, so that a thaw does not depend on the files.
	frozen map[string]map[string]mark
}

// New returns a freezer that keeps its marks beneath the run directory.
func New(hierarchy cgroups.Hierarchy, runDir string) *Freezer {
	return &Freezer{hierarchy: hierarchy, directory: filepath.Join(runDir, "frozen"), frozen: map[string]map[string]mark{}}
}

// Freeze freezes a pod's groups. One that somebody else has paused is left to them.
func (f *Freezer) Freeze(uid string, groups ...*cgroups.Group) (err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, group := range groups {
		// One of several may be that of a container which has just ended.
		if failure := f.freeze(uid, group); len(groups) == 1 || !cgroups.Gone(failure) && !errors.Is(failure, os.ErrClosed) {
			err = errors.Join(err, failure)
		}
	}
	return err
}

func (f *Freezer) freeze(uid string, group *cgroups.Group) error {
	if paused, err := group.Frozen(); paused || err != nil {
		return err
	}
	id, err := group.ID()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(f.directory, 0o700); err != nil {
		return err
	}
	name := uid
	if f.frozen[uid] != nil {
		name += "." + strconv.FormatUint(id, 10)
	}
	marked, path := mark{group.Path(), id}, filepath.Join(f.directory, name+".json")
	if err := jsonfile.Write(path, markVersion, marked); err != nil {
		return err
	}
	if f.frozen[uid] == nil {
		f.frozen[uid] = map[string]mark{}
	}
	f.frozen[uid][path] = marked
	return group.Freeze()
}

// Thaw undoes Freeze, and does nothing to a pod that this freezer did not freeze.
func (f *Freezer) Thaw(uid string) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.thawOwn(uid)
}

// thawOwn forgets a pod only once it is thawed, so that a failure can be tried again.
func (f *Freezer) thawOwn(uid string) (err error) {
	for path, marked := range f.frozen[uid] {
		err = errors.Join(err, f.thaw(marked, path))
	}
	if err == nil {
		delete(f.frozen, uid)
	}
	return err
}

// ThawAll thaws every marked pod, whichever process marked it, and counts them.
func (f *Freezer) ThawAll() (thawed int, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for uid := range f.frozen {
		thawed++
		err = errors.Join(err, f.thawOwn(uid))
	}
	entries, readErr := os.ReadDir(f.directory)
	if !errors.Is(readErr, fs.ErrNotExist) {
		err = errors.Join(err, readErr)
	}
	for _, entry := range entries {
		path := filepath.Join(f.directory, entry.Name())
		switch {
		case strings.HasPrefix(entry.Name(), "."): // A draft, so the freeze never came.
			err = errors.Join(err, os.Remove(path))
		case strings.HasSuffix(entry.Name(), ".json"):
			thawed++
			err = errors.Join(err, f.thawMarked(path))
		}
	}
	return thawed, err
}

func (f *Freezer) thawMarked(path string) error {
	marked, err := jsonfile.Read[mark](path, markVersion)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return errors.Join(err, os.Rename(path, jsonfile.AsideName(path)))
	}
	return f.thaw(marked, path)
}

func (f *Freezer) thaw(marked mark, path string) error {
	group, err := f.hierarchy.Open(marked.Cgroup)
	if err == nil {
		defer group.Close()
		var id uint64
		if id, err = group.ID(); err == nil && id == marked.ID {
			err = group.Thaw()
		}
	}
	if err != nil && !cgroups.Gone(err) {
		return err
	}
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
