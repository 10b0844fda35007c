// Package freezer freezes and kills pods so that no crash leaves a cgroup frozen or unable to
// fork. Each change is marked first, and only what is marked is ever undone.
package freezer

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/evictd/evictd/cgroups"
	"github.com/evictd/evictd/internal/sys/jsonfile"
)

// Freezer is safe for concurrent use.
type Freezer struct {
	hierarchy cgroups.Hierarchy
	directory string

	mu sync.Mutex
	// frozen has each pod's marks too, so that a thaw does not depend on the files.
	frozen map[string][]mark
}

// New returns a freezer that keeps its marks beneath the run directory.
func New(hierarchy cgroups.Hierarchy, runDir string) *Freezer {
	return &Freezer{hierarchy: hierarchy, directory: filepath.Join(runDir, "frozen"), frozen: map[string][]mark{}}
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
	name := uid
	if f.frozen[uid] != nil {
		name += fmt.Sprint(".", id)
	}
	marked := mark{Cgroup: group.Path(), ID: id}
	if err := marked.store(filepath.Join(f.directory, name+".json")); err != nil {
		return err
	}
	f.frozen[uid] = append(f.frozen[uid], marked)
	return group.Freeze()
}

// Kill is [cgroups.Set.Kill] with a mark for each pids.max that it lowers. The first SIGKILL comes
// before any mark, and the kill goes on if one cannot be written.
func (f *Freezer) Kill(ctx context.Context, uid string, groups cgroups.Set) error {
	var marks []mark
	err := groups.KillNotify(ctx, func(group *cgroups.Group, limit int64) {
		id, _ := group.ID() // It fails for a group that has gone, and then no group matches.
		marked := mark{Cgroup: group.Path(), ID: id, TaskLimit: limit}
		_ = marked.store(filepath.Join(f.directory, fmt.Sprintf("%s.%d.kill.json", uid, id)))
		marks = append(marks, marked)
	})
	// The kill cannot restore the limit itself if the runtime has closed the group meanwhile.
	for _, marked := range marks {
		if marked.undo(f.hierarchy) != nil {
			_ = marked.file.Close() // ThawAll tries again.
		}
	}
	return err
}

// Thaw undoes Freeze, and does nothing to a pod that this freezer did not freeze.
func (f *Freezer) Thaw(uid string) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.thawOwn(uid)
}

// thawOwn forgets a pod only once it is thawed, so that a failure can be tried again.
func (f *Freezer) thawOwn(uid string) (err error) {
	for _, marked := range f.frozen[uid] {
		err = errors.Join(err, marked.undo(f.hierarchy))
	}
	if err == nil {
		delete(f.frozen, uid)
	}
	return err
}

// ThawAll thaws this freezer's pods, undoes what dead agents marked, and counts both.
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
		case !strings.HasSuffix(path, ".json"):
		case strings.HasPrefix(entry.Name(), ".") && entry.Type().IsRegular(): // A draft, so the change never came.
			_ = os.Remove(path) // A live agent may have renamed it since.
		default:
			if failure := f.undoAbandoned(path); !errors.Is(failure, unix.EWOULDBLOCK) && !errors.Is(failure, fs.ErrNotExist) {
				thawed, err = thawed+1, errors.Join(err, failure)
			}
		}
	}
	return thawed, err
}

func (f *Freezer) undoAbandoned(path string) error {
	file, err := lock(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	marked, err := jsonfile.Load[mark](path, markVersion)
	if err != nil {
		return err
	}
	marked.file = file
	return marked.undo(f.hierarchy)
}
