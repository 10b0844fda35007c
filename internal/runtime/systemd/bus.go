// Package systemd makes pods of the units and cgroups that the settings opt in, and
// has systemd make scopes for local pods.
package systemd

import (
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
	// turn is a lock that can be waited for with a deadline. It guards conn.
	turn chan struct{}
	conn *dbus.Conn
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
			b.conn.Close()
			b.conn = nil
		}
		var err error
		if b.conn == nil {
			b.conn, err = dbus.NewSystemdConnectionContext(b.lifetime)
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

func (b *Bus) call(ctx context.Context, exchange func(context.Context, *dbus.Conn) error) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	conn, err := b.connection(ctx)
	if err != nil {
		return err
	}
	return exchange(ctx, conn)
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
		done := make(chan string, 1)
		if _, err := conn.StartTransientUnitContext(ctx, scope, "fail", properties, done); err != nil {
			return fmt.Errorf("start %s: %w", scope, err)
		}
		select {
		case result := <-done:
			if result != "done" {
				return fmt.Errorf("start %s: the job ended as %q", scope, result)
			}
			return nil
		case <-ctx.Done():
			return fmt.Errorf("start %s: %w", scope, ctx.Err())
		}
	})
}

// stop queues a stop job, after which Restart= no longer applies. It does not wait
// for the job.
func (b *Bus) stop(ctx context.Context, unit string) error {
	return b.call(ctx, func(ctx context.Context, conn *dbus.Conn) error {
		_, err := conn.StopUnitContext(ctx, unit, "replace", nil)
		if refusal, ok := errors.AsType[godbus.Error](err); err == nil || ok && refusal.Name == "org.freedesktop.systemd1.NoSuchUnit" {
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
