package local

import (
	"errors"
	"fmt"
	"os"

	"github.com/prometheus/procfs"

	"github.com/evictd/evictd/internal/sys/apierror"
	"github.com/evictd/evictd/internal/sys/peer"
)

// checkCaller checks that the caller's PID is a process which its user could signal.
func checkCaller(c peer.Caller) error {
	switch c.PID {
	case 0:
		return errors.New("the caller is outside the agent's PID namespace")
	case 1, os.Getpid():
		return fmt.Errorf("%w: process %d cannot become a pod", apierror.ErrForbidden, c.PID)
	}
	process, err := procfs.NewProc(c.PID)
	if err != nil {
		return err
	}
	status, err := process.NewStatus()
	if err == nil && c.UID != 0 && status.UIDs[0] != uint64(c.UID) {
		return fmt.Errorf("%w: process %d is another user's", apierror.ErrForbidden, c.PID)
	}
	return err
}
