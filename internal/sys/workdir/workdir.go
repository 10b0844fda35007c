// Package workdir claims the directories that one agent has to itself.
package workdir

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/evictd/evictd/internal/sys/wait"
)

// claimPeriod is how often a state directory that had no room is tried again.
const claimPeriod = 2 * time.Second

// Directories are locked until they are released.
type Directories struct {
	// State has no link in its path.
	State string
	// StateFilesystem is State, or if there was no room for that its nearest ancestor.
	StateFilesystem string
	// Run is named after State, so that two agents can share a run directory.
	Run string

	mu    sync.Mutex
	locks []*os.File
	// stateErr is why there is no state directory yet.
	stateErr error
}

// Claim makes and locks the directories.
func Claim(stateDir, runDir string) (*Directories, error) {
	d := &Directories{}
	if err := d.claimState(stateDir); err != nil {
		return nil, fmt.Errorf("--state-dir: %w", err)
	}
	sum := sha256.Sum256([]byte(d.State))
	d.Run = filepath.Join(runDir, fmt.Sprintf("state-%x", sum[:6]))
	err := MakeTraversable(runDir, 0o755)
	if err == nil {
		err = checkOwned(runDir)
	}
	if err == nil {
		err = os.MkdirAll(d.Run, 0o700)
	}
	if err == nil {
		err = d.lock(d.Run) // The only lock while there is no state directory.
	}
	if err != nil {
		d.Release()
		return nil, fmt.Errorf("--run-dir: %w", err)
	}
	return d, nil
}

// claimState goes on without the directory if the disk is too full for it, since that
// is when the agent is needed.
func (d *Directories) claimState(path string) (err error) {
	if d.stateErr = MakeTraversable(path, 0o711); d.stateErr != nil && !noRoom(d.stateErr) {
		return d.stateErr
	}
	existing := path
	for {
		d.StateFilesystem, err = filepath.EvalSymlinks(existing)
		if !errors.Is(err, fs.ErrNotExist) || d.stateErr == nil {
			break
		}
		existing = filepath.Dir(existing)
	}
	if err != nil {
		return err
	}
	d.State = filepath.Join(d.StateFilesystem, strings.TrimPrefix(path, existing))
	if d.stateErr == nil {
		err = d.lock(d.State)
	}
	return err
}

// noRoom includes a read-only disk, which is what the unit's sandbox shows when there
// was no room for the directory before it started.
func noRoom(err error) bool {
	return errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) || errors.Is(err, unix.EROFS)
}

// AwaitState makes the state directory once there is room. It fails if another agent
// has got there first.
func (d *Directories) AwaitState(ctx context.Context) error {
	for d.Check() != nil && wait.Sleep(ctx, claimPeriod) == nil {
		err := MakeTraversable(d.State, 0o711)
		if err == nil {
			if err := d.lock(d.State); err != nil {
				return fmt.Errorf("--state-dir: %w", err)
			}
		}
		d.mu.Lock()
		d.stateErr = err
		d.mu.Unlock()
	}
	return nil
}

// Check says why there is no state directory, if there is none.
func (d *Directories) Check() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.stateErr
}

// lock locks a directory itself, which works on a full or read-only disk.
func (d *Directories) lock(path string) error {
	directory, err := os.OpenFile(path, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return err
	}
	if err := unix.Flock(int(directory.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		_ = directory.Close()
		if errors.Is(err, unix.EWOULDBLOCK) {
			return fmt.Errorf("another agent is already using %s", path)
		}
		return fmt.Errorf("lock %s: %w", path, err)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.locks = append(d.locks, directory)
	return nil
}

// Release unlocks the directories.
func (d *Directories) Release() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, directory := range d.locks {
		_ = directory.Close()
	}
}

// MakeTraversable makes a directory that pods' users can pass through, whatever the
// umask. One that exists is left as it is.
func MakeTraversable(path string, mode fs.FileMode) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(path, 0o755); err != nil {
		return err
	}
	return os.Chmod(path, mode)
}

// checkOwned refuses a directory in which another user could plant pods' records.
func checkOwned(path string) error {
	var stat unix.Stat_t
	if err := unix.Stat(path, &stat); err != nil {
		return &fs.PathError{Op: "stat", Path: path, Err: err}
	}
	if int(stat.Uid) != os.Geteuid() || stat.Mode&0o002 != 0 {
		return fmt.Errorf("%s must belong to the agent's user, and not be writable by all", path)
	}
	return nil
}
