// Package rundir says where an agent has its socket. It imports little, as "evictd run" needs it early.
package rundir

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path"
	"strconv"
)

const (
	// SocketVariable names the socket in the environment.
	SocketVariable = "EVICTD_SOCKET"
	// System is the run directory of root's agent.
	System     = "/run/evictd"
	socketName = "evictd.sock"
)

// ClientSocket is where this user's commands look for the agent: where their own would
// listen, or the system's socket if they run none.
func ClientSocket() string { return clientSocket(os.Geteuid()) }

func clientSocket(uid int) string {
	socket := Socket(Default(uid))
	if os.Getenv(SocketVariable) != "" {
		return socket
	}
	// After su, XDG_RUNTIME_DIR may still be another user's closed directory.
	if _, err := os.Stat(socket); errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return path.Join(System, socketName)
	}
	return socket
}

// Socket is that of an agent with the run directory, unless the environment names another.
func Socket(runDir string) string {
	return cmp.Or(os.Getenv(SocketVariable), path.Join(runDir, socketName))
}

// Default is the run directory of a user's agent.
func Default(uid int) string {
	if uid == 0 {
		return System
	}
	if dir := os.Getenv("XDG_RUNTIME_DIR"); path.IsAbs(dir) {
		return path.Join(dir, "evictd")
	}
	return path.Join(os.TempDir(), "evictd-"+strconv.Itoa(uid))
}
