// Package systemd makes pods of the units and cgroups that the settings opt in, and
// has systemd make scopes for local pods.
package systemd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"time"

	"github.com/coreos/go-systemd/v22/dbus"
	godbus "github.com/godbus/dbus/v5"
	"golang.org/x/sync/singleflight"

	"github.com/evictd/evictd/internal/sys/wait"
)

// callTimeout bounds each exchange with systemd.
const callTimeout = 20 * time.Second

var errJobFailed = errors.New("the job failed")

// Bus is a connection to systemd's private socket, which works with no D-Bus
// daemon. It connects when first used, and again after systemd has re-executed.
type Bus struct {
	// lifetime ends every connection.
	lifetime context.Context
	// connecting runs one reconnect at a time, which guards the rest.
	connecting singleflight.Group
	conn       *dbus.Conn
	hangUp     context.CancelFunc
}

// SystemBus returns a bus that is closed when the context ends. It is nil unless systemd manages
// the host, by the test of sd_booted(3), and the agent may use its private socket.
func SystemBus(lifetime context.Context) *Bus {
	if _, err := os.Stat("/run/systemd/system"); err != nil || os.Geteuid() != 0 {
		return nil
	}
	return &Bus{lifetime: lifetime}
}

// connection connects in another goroutine, since the handshake ignores a caller's deadline.
func (b *Bus) connection(ctx context.Context) (conn *dbus.Conn, err error) {
	select {
	case result := <-b.connecting.DoChan("", b.reconnect):
		conn, err = result.Val.(*dbus.Conn), result.Err
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		return nil, fmt.Errorf("connect to systemd: %w", err)
	}
	return conn, nil
}

func (b *Bus) reconnect() (_ any, err error) {
	if b.conn != nil && !b.conn.Connected() {
		b.hangUp()
		b.conn = nil
	}
	if b.conn == nil {
		b.conn, b.hangUp, err = connect(b.lifetime)
	}
	return b.conn, err
}

// call repeats an exchange that loses its connection, as all do when systemd re-executes.
func (b *Bus) call(ctx context.Context, exchange func(context.Context, *dbus.Conn) error) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	for {
		conn, err := b.connection(ctx)
		if err == nil {
			err = exchange(ctx, conn)
			if _, answered := errors.AsType[godbus.Error](err); err == nil || answered || errors.Is(err, errJobFailed) {
				return err
			}
		}
		if wait.Sleep(ctx, retryInterval) != nil {
			return err
		}
	}
}

// StartScope moves a process into a new transient scope, and waits until it is there.
func (b *Bus) StartScope(ctx context.Context, scope, slice, description string, pid int, memoryLimit int64) error {
	property := func(name string, value any) dbus.Property {
		return dbus.Property{Name: name, Value: godbus.MakeVariant(value)}
	}
	properties := []dbus.Property{
		dbus.PropDescription(description), dbus.PropSlice(slice), dbus.PropPids(uint32(pid)),
		property("MemoryAccounting", true), property("TasksAccounting", true), property("TasksMax", uint64(math.MaxUint64)),
		// With Delegate=, OOMPolicy= defaults to continue, so one OOM kill does not stop the pod; see
		// systemd.scope(5).
		property("Delegate", true),
		property("CollectMode", "inactive-or-failed"),
	}
	if memoryLimit > 0 {
		properties = append(properties, property("MemoryMax", uint64(memoryLimit)))
	}
	return b.call(ctx, func(ctx context.Context, conn *dbus.Conn) error {
		if err := startTransient(ctx, conn, scope, properties); err != nil {
			return fmt.Errorf("start %s: %w", scope, err)
		}
		return nil
	})
}

// startTransient may be repeated, since no two pods' scopes have one name.
func startTransient(ctx context.Context, conn *dbus.Conn, unit string, properties []dbus.Property) error {
	done := make(chan string, 1)
	_, err := conn.StartTransientUnitContext(ctx, unit, "fail", properties, done)
	if isSystemdError(err, "UnitExists") {
		_, err = conn.StartUnitContext(ctx, unit, "fail", done)
	}
	// The job's result never comes if the connection is lost.
	for err == nil && conn.Connected() {
		select {
		case result := <-done:
			if result != "done" {
				return fmt.Errorf("%w: %s", errJobFailed, result)
			}
			return nil
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(retryInterval):
		}
	}
	return cmp.Or(err, godbus.ErrClosed)
}

func isSystemdError(err error, name string) bool {
	reply, ok := errors.AsType[godbus.Error](err)
	return ok && reply.Name == "org.freedesktop.systemd1."+name
}

// stop queues a stop job, after which Restart= no longer applies; see systemd.service(5). It does not wait for the
// job.
func (b *Bus) stop(ctx context.Context, unit string) error {
	return b.call(ctx, func(ctx context.Context, conn *dbus.Conn) error {
		_, err := conn.StopUnitContext(ctx, unit, "replace", nil)
		if err == nil || isSystemdError(err, "NoSuchUnit") {
			return nil
		}
		return fmt.Errorf("stop %s: %w", unit, err)
	})
}

// stopping returns the units that are on their way down.
func (b *Bus) stopping(ctx context.Context) (map[string]bool, error) {
	names := map[string]bool{}
	err := b.call(ctx, func(ctx context.Context, conn *dbus.Conn) error {
		units, err := conn.ListUnitsFilteredContext(ctx, []string{"deactivating"})
		for _, unit := range units {
			names[unit.Name] = true
		}
		return err
	})
	return names, err
}
