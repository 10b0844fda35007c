package agent

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/evictd/evictd/internal/config"
)

// directories are the places that one agent has to itself.
type directories struct {
	// state has no link in its path.
	state string
	// run is named after state, so that two agents can share a run directory.
	run  string
	lock *os.File
}

func claimDirectories(settings *config.Settings) (*directories, error) {
	d := &directories{}
	if err := d.lockState(settings.StateDir); err != nil {
		return nil, fmt.Errorf("--state-dir: %w", err)
	}
	sum := sha256.Sum256([]byte(d.state))
	d.run = filepath.Join(settings.RunDir, fmt.Sprintf("state-%x", sum[:6]))
	err := makeTraversable(settings.RunDir, 0o755)
	if err == nil {
		err = checkOwned(settings.RunDir)
	}
	if err == nil {
		err = os.MkdirAll(d.run, 0o700)
	}
	if err != nil {
		d.release()
		return nil, fmt.Errorf("--run-dir: %w", err)
	}
	return d, nil
}

// lockState locks the directory itself, which works on a full or read-only disk.
func (d *directories) lockState(path string) (err error) {
	if err := makeTraversable(path, 0o711); err != nil {
		return err
	}
	if d.state, err = filepath.EvalSymlinks(path); err != nil {
		return err
	}
	if d.lock, err = os.OpenFile(d.state, os.O_RDONLY|unix.O_DIRECTORY, 0); err != nil {
		return err
	}
	if err := unix.Flock(int(d.lock.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		d.release()
		if errors.Is(err, unix.EWOULDBLOCK) {
			return fmt.Errorf("another agent is already using %s", path)
		}
		return fmt.Errorf("lock %s: %w", path, err)
	}
	return nil
}

func (d *directories) release() { _ = d.lock.Close() }

// makeTraversable makes a directory that pods' users can pass through, whatever the
// umask. One that exists is left as it is.
func makeTraversable(path string, mode fs.FileMode) error {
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
