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
)

// callTimeout bounds each exchange with systemd.
const callTimeout = 20 * time.Second

var errJobFailed = errors.New("the job failed")

// Booted reports whether systemd manages this host, as sd_booted(3) does.
func Booted() bool {
	_, err := os.Stat("/run/systemd/system")
	return err == nil
}

// Bus is a connection to systemd's private socket, which works with no D-Bus
// daemon. It connects when first used, and again after systemd has re-executed.
type Bus struct {
	// lifetime ends every connection.
	lifetime context.Context
	// turn is a lock that can be waited for with a deadline. It guards the rest.
	turn   chan struct{}
	conn   *dbus.Conn
	hangUp context.CancelFunc
}

// NewBus returns a bus that is closed when the context ends.
func NewBus(lifetime context.Context) *Bus {
	return &Bus{lifetime: lifetime, turn: make(chan struct{}, 1)}
}

func (b *Bus) connection(ctx context.Context) (*dbus.Conn, error) {
	type result struct {
		conn *dbus.Conn
		err  error
	}
	select {
	case b.turn <- struct{}{}:
	case <-ctx.Done():
		return nil, fmt.Errorf("connect to systemd: %w", ctx.Err())
	}
	// The handshake heeds only the connection's lifetime, so it cannot be done in line.
	done := make(chan result, 1)
	go func() {
		defer func() { <-b.turn }()
		if b.conn != nil && !b.conn.Connected() {
			b.hangUp()
			b.conn = nil
		}
		var err error
		if b.conn == nil {
			b.conn, b.hangUp, err = connect(b.lifetime)
		}
		done <- result{b.conn, err}
	}()
	select {
	case r := <-done:
		if r.err != nil {
			return nil, fmt.Errorf("connect to systemd: %w", r.err)
		}
		return r.conn, nil
	case <-ctx.Done():
		return nil, fmt.Errorf("connect to systemd: %w", ctx.Err())
	}
}

// call repeats an exchange that loses its connection, as all do when systemd re-executes.
func (b *Bus) call(ctx context.Context, exchange func(context.Context, *dbus.Conn) error) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	for {
		conn, err := b.connection(ctx)
		if err == nil {
			err = exchange(ctx, conn)
			if _, refused := errors.AsType[godbus.Error](err); err == nil || refused || errors.Is(err, errJobFailed) {
				return err
			}
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(retryPause):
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
		// Delegation keeps systemd from stopping the whole pod after one OOM kill in it.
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
	if refusedAs(err, "UnitExists") {
		_, err = conn.StartUnitContext(ctx, unit, "fail", done)
	}
	// A connection that is lost says nothing more of its jobs.
	for err == nil && conn.Connected() {
		select {
		case result := <-done:
			if result != "done" {
				return fmt.Errorf("%w: %s", errJobFailed, result)
			}
			return nil
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(retryPause):
		}
	}
	return cmp.Or(err, godbus.ErrClosed)
}

func refusedAs(err error, name string) bool {
	refusal, ok := errors.AsType[godbus.Error](err)
	return ok && refusal.Name == "org.freedesktop.systemd1."+name
}

// stop queues a stop job, after which Restart= no longer applies. It does not wait
// for the job.
func (b *Bus) stop(ctx context.Context, unit string) error {
	return b.call(ctx, func(ctx context.Context, conn *dbus.Conn) error {
		_, err := conn.StopUnitContext(ctx, unit, "replace", nil)
		if err == nil || refusedAs(err, "NoSuchUnit") {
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
