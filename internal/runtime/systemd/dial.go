package systemd

import (
	"context"
	"errors"
	"os"
	"strconv"
	"time"

	"github.com/coreos/go-systemd/v22/dbus"
	godbus "github.com/godbus/dbus/v5"

	"github.com/evictd/evictd/internal/sys/wait"
)

const (
	privateSocket = "unix:path=/run/systemd/private"
	// retryInterval is between attempts to reach a systemd that is busy or re-executing.
	retryInterval = 100 * time.Millisecond
)

// connect opens a connection that ends with the lifetime. It gives up on a
// handshake that takes longer than callTimeout.
func connect(lifetime context.Context) (*dbus.Conn, context.CancelFunc, error) {
	ctx, hangUp := context.WithCancel(lifetime)
	defer time.AfterFunc(callTimeout, hangUp).Stop()
	conn, err := dbus.NewConnection(func() (*godbus.Conn, error) { return dial(ctx) })
	if err != nil {
		hangUp()
	}
	return conn, hangUp, err
}

func dial(ctx context.Context) (*godbus.Conn, error) {
	conn, err := godbus.Dial(privateSocket, godbus.WithContext(ctx))
	if err != nil {
		return nil, err
	}
	if err := conn.Auth([]godbus.Auth{godbus.AuthExternal(strconv.Itoa(os.Geteuid()))}); err != nil {
		return nil, err
	}
	return conn, ping(ctx, conn)
}

// ping repeats until systemd answers. A message that systemd reads together with the end of the handshake can stay
// unanswered until another comes (compare systemd issue 17425).
func ping(ctx context.Context, conn *godbus.Conn) error {
	manager := conn.Object("org.freedesktop.systemd1", "/org/freedesktop/systemd1")
	for timeout := wait.Backoff(retryInterval, callTimeout); ; {
		attempt, cancel := context.WithTimeout(ctx, timeout())
		err := manager.CallWithContext(attempt, "org.freedesktop.DBus.Peer.Ping", 0).Err
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) {
			return err
		}
	}
}
