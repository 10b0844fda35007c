// Package peer tells who is at the other end of a Unix socket.
package peer

import (
	"fmt"
	"math"
	"net"
	"os"
	"os/user"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Caller is the process that connected, as SO_PEERCRED reports it; see unix(7).
type Caller struct {
	PID      int
	UID, GID uint32

	// These are for [WithProcess]. accepted is the time since boot.
	socket   syscall.RawConn
	accepted time.Duration
}

// Unknown stands for a caller who cannot be told, such as one over TCP. No user has its IDs.
var Unknown = Caller{UID: math.MaxUint32, GID: math.MaxUint32}

// Of returns who made the connection.
func Of(conn net.Conn) Caller {
	caller := Unknown
	if socket, ok := conn.(*net.UnixConn); ok {
		if raw, err := socket.SyscallConn(); err == nil {
			_ = raw.Control(func(fd uintptr) {
				if peer, err := unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED); err == nil {
					caller = Caller{PID: int(peer.Pid), UID: peer.Uid, GID: peer.Gid, socket: raw, accepted: sinceBoot()}
				}
			})
		}
	}
	return caller
}

// Admin reports whether the caller is root or the agent's own user.
func (c Caller) Admin() bool { return c.UID == 0 || int64(c.UID) == int64(os.Geteuid()) }

// Name returns the caller's user, and the login's if that differs, as it does under sudo.
func (c Caller) Name() string {
	name := userName(int64(c.UID))
	// A process with no login has -1, unsigned, which does not parse in 32 signed bits.
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/loginuid", c.PID))
	if login, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 32); err == nil && login != int64(c.UID) {
		name += " (logged in as " + userName(login) + ")"
	}
	return name
}

func userName(id int64) string {
	if known, err := user.LookupId(fmt.Sprint(id)); err == nil {
		return known.Username
	}
	return fmt.Sprint("user ", id)
}
