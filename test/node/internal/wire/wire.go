// Package wire holds what the harness and nodectl must agree on.
//
// nodectl takes a verb and a JSON request as its arguments. It answers on ReportFD with a
// process id on one line, followed by an error message if it failed, and then closes it.
package wire

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/evictd/evictd/test/node/internal/cgtree"
)

// ReportFD is the descriptor of the first of exec.Cmd's ExtraFiles.
const ReportFD = 3

// BinDir is where a node finds the programs under test.
const BinDir = "/run/bin"

// Node is the request of the verbs keep and boot.
type Node struct {
	Cgroups cgtree.Tree
	Limits  cgtree.Limits
	// PureV1 leaves the v2 hierarchy of a hybrid host unmounted.
	PureV1   bool
	Binaries string
}

// Command is the request of the verb enter.
type Command struct {
	// Init is the node's PID 1, as the host numbers it.
	Init     int
	Cgroups  []string
	Args     []string
	Env      []string
	Dir      string
	UID, GID int
}

// ReadReport waits for nodectl's answer.
func ReadReport(r io.Reader) (pid int, err error) {
	report, err := io.ReadAll(r)
	if err != nil {
		return 0, err
	}
	line, failure, _ := strings.Cut(string(report), "\n")
	if failure != "" {
		return 0, errors.New(failure)
	}
	if pid, err = strconv.Atoi(line); err != nil {
		return 0, errors.New("nodectl died without an answer")
	}
	return pid, nil
}

// Join moves the calling thread into a node's namespaces other than that of PIDs. The thread
// must be locked, and is of no use outside the node afterwards.
func Join(init int) error {
	// The kernel lets no thread change mount namespace while it shares its root with others.
	if err := unix.Unshare(unix.CLONE_FS); err != nil {
		return fmt.Errorf("unshare filesystem state: %w", err)
	}
	// Mounts come last, because they replace /proc.
	for _, kind := range []string{"net", "uts", "ipc", "cgroup", "mnt"} {
		if err := JoinOne(init, kind); err != nil {
			return err
		}
	}
	return nil
}

// JoinOne moves the calling thread into one namespace of a node.
func JoinOne(init int, kind string) error {
	namespace, err := os.Open(fmt.Sprintf("/proc/%d/ns/%s", init, kind))
	if err != nil {
		return err
	}
	defer namespace.Close()
	if err := unix.Setns(int(namespace.Fd()), 0); err != nil {
		return fmt.Errorf("join %s: %w", namespace.Name(), err)
	}
	return nil
}
