package local

import (
	"errors"
	"fmt"
	"os"

	"github.com/opencontainers/runc/libcontainer/system"

	"github.com/evictd/evictd/internal/sys/apierror"
	"github.com/evictd/evictd/internal/sys/kernelfile"
	"github.com/evictd/evictd/internal/sys/peer"
)

// identify checks that the caller's PID is a process which its user could signal,
// and returns its start time. The process that connected may be long gone.
func identify(c peer.Caller) (startTime uint64, err error) {
	switch c.PID {
	case 0:
		return 0, errors.New("the caller is outside the agent's PID namespace")
	case 1, os.Getpid():
		return 0, fmt.Errorf("%w: process %d cannot become a pod", apierror.ErrForbidden, c.PID)
	}
	stat, err := system.Stat(c.PID)
	if err != nil {
		return 0, err
	}
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", c.PID))
	if err != nil {
		return 0, err
	}
	if user, ok := kernelfile.Field(status, "Uid"); !ok || c.UID != 0 && user != int64(c.UID) {
		return 0, fmt.Errorf("%w: process %d is another user's", apierror.ErrForbidden, c.PID)
	}
	return stat.StartTime, nil
}
