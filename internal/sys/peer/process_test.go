package peer

import (
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestHoldingACallerLeavesNoDescriptor(t *testing.T) {
	listener, err := net.Listen("unix", filepath.Join(t.TempDir(), "socket"))
	check(t, err)
	client, err := net.Dial("unix", listener.Addr().String())
	check(t, err)
	conn, err := listener.Accept()
	check(t, err)
	defer func() { check(t, errors.Join(conn.Close(), client.Close(), listener.Close())) }()

	before, _ := os.ReadDir("/proc/self/fd")
	held := 0
	check(t, WithProcess(Of(conn), func(pid int) error { held = pid; return nil }))
	if after, _ := os.ReadDir("/proc/self/fd"); held != os.Getpid() || len(after) != len(before) {
		t.Errorf("held process %d, and went from %d descriptors to %d", held, len(before), len(after))
	}
}

// A Caller with no socket takes the way of a kernel that has no SO_PEERPIDFD.
func TestCallerIsToldByItsStartTimeAndMustOutliveTheUse(t *testing.T) {
	earlier := sinceBoot() - clockTick
	child := exec.CommandContext(t.Context(), "sleep", "1000")
	check(t, child.Start())
	later := sinceBoot()

	err := WithProcess(Caller{PID: child.Process.Pid, accepted: earlier}, func(int) error {
		t.Error("used a process that started after the connection was accepted")
		return nil
	})
	if !errors.Is(err, errGone) {
		t.Errorf("a younger process: %v", err)
	}
	caller := Caller{PID: child.Process.Pid, accepted: later}
	check(t, WithProcess(caller, func(int) error { return nil }))
	err = WithProcess(caller, func(int) error {
		check(t, child.Process.Kill())
		_ = child.Wait() // It reports the kill.
		return nil
	})
	if !errors.Is(err, errGone) {
		t.Errorf("a process that was reaped meanwhile: %v", err)
	}
}
