package jsonfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
	"time"
)

// Open opens a stored file of any format. Anything but a regular file, a directory included, is
// set aside and the error says so: opening a FIFO waits for its other end; see fifo(7).
func Open(path string, flags int) (*os.File, error) {
	if err := setAsideIrregular(path); err != nil {
		return nil, err
	}
	return os.OpenFile(path, flags|syscall.O_NONBLOCK, 0o600)
}

func setAsideIrregular(path string) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return SetAside(path, fmt.Errorf("%s is not a regular file (mode %s)", path, info.Mode()))
	}
	return nil
}

// SetAside renames a damaged file, if it is still there, and returns the cause with the outcome.
func SetAside(path string, cause error) error {
	aside := AsideName(path)
	if err := os.Rename(path, aside); errors.Is(err, fs.ErrNotExist) {
		return cause
	} else if err != nil {
		return errors.Join(cause, err)
	}
	return fmt.Errorf("%w; set aside as %s", cause, aside)
}

// AsideName is the name under which a file that cannot be read is kept.
func AsideName(path string) string {
	return path + ".corrupt-" + time.Now().UTC().Format("20060102T150405.000000000")
}
