package systemd

import (
	"context"
	"errors"
	"os"
	"strconv"
	"time"

	"github.com/coreos/go-systemd/v22/dbus"
	godbus "github.com/godbus/dbus/v5"
)

const (
	privateSocket = "unix:path=/run/systemd/private"
	// retryPause is between attempts to reach a systemd that is busy or re-executing.
	retryPause = 100 * time.Millisecond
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
	return conn, awaitAnswer(ctx, conn)
}

// awaitAnswer pings until systemd answers. A message that it reads together with
// the end of the handshake can lie unanswered until another comes.
func awaitAnswer(ctx context.Context, conn *godbus.Conn) error {
	manager := conn.Object("org.freedesktop.systemd1", "/org/freedesktop/systemd1")
	for pause := retryPause; ; pause *= 2 {
		attempt, cancel := context.WithTimeout(ctx, pause)
		err := manager.CallWithContext(attempt, "org.freedesktop.DBus.Peer.Ping", 0).Err
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) {
			return err
		}
	}
}
