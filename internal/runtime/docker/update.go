package docker

import (
	"fmt"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// Update is a daemon's call of an OCI runtime to change a running container's resources.
type Update struct{ Creation }

// ParseUpdate reads runc's command line, and reports whether the command is "update" with a
// document of resources, as both daemons give it.
func ParseUpdate(args []string) (u Update, updates bool) {
	u.Creation, updates = parseCall(args, "update")
	return u, updates && u.resources != ""
}

// Memory returns the new reservation and limit, of which one that stays is zero. If they are on
// standard input, it leaves that to be read again by runc.
func (u Update) Memory() (reservation, limit int64, err error) {
	path := u.resources
	if path == "-" {
		if err := spoolInput(); err != nil {
			return 0, 0, fmt.Errorf("keep standard input: %w", err)
		}
		path = "/proc/self/fd/0" // Opening it gives a new offset, so runc still reads from the start.
	}
	var resources ociResources
	err = readJSON(path, os.O_RDONLY, &resources)
	return max(resources.Memory.Reservation, 0), max(resources.Memory.Limit, 0), err
}

// spoolInput replaces standard input with a file in memory that has the same content.
func spoolInput() error {
	fd, err := unix.MemfdCreate("resources", unix.MFD_CLOEXEC)
	if err != nil {
		return err
	}
	spool := os.NewFile(uintptr(fd), "resources")
	defer func() { _ = spool.Close() }()
	if _, err := io.Copy(spool, io.LimitReader(os.Stdin, maxDocument)); err != nil {
		return err
	}
	if _, err := spool.Seek(0, io.SeekStart); err != nil {
		return err
	}
	return unix.Dup3(fd, unix.Stdin, 0)
}
