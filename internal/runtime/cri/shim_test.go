package cri

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

// startShim starts a process that looks like the shim of a sandbox. Its child ends at the
// first line of input, and the shim itself with the input.
func startShim(t *testing.T, sandbox string) (shim *exec.Cmd, child int, endChild func(), input io.Closer) {
	t.Helper()
	shim = exec.Command("/bin/sh", "-c", `sh -c 'echo $$; read line'; echo 0; read line; exit 0`, "-id", sandbox)
	shim.Args[0], shim.Dir = "containerd-shim-runc-v2", filepath.Join(t.TempDir(), sandbox)
	if err := os.Mkdir(shim.Dir, 0o755); err != nil {
		t.Fatal(err)
	}
	in, _ := shim.StdinPipe()
	out, _ := shim.StdoutPipe()
	if err := shim.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = in.Close() })
	scan := func() (number int) {
		if _, err := fmt.Fscanln(out, &number); err != nil {
			t.Fatalf("the shim has ended: %v", err)
		}
		return number
	}
	return shim, scan(), func() { _, _ = fmt.Fprintln(in); scan() }, in
}

func TestOnlyAnIdleShimOfTheSandboxIsKilled(t *testing.T) {
	process, pause, endPause, input := startShim(t, "refused")
	if shimOf(pause, "another") != nil || shimOf(process.Process.Pid, "refused") != nil || shimOf(0, "refused") != nil {
		t.Error("a process is taken for a shim that it is not")
	}
	held := shimOf(pause, "refused")
	defer held.release()
	held.killIfIdle()
	endPause()

	held.killIfIdle()
	_ = input.Close()
	_ = process.Wait()
	if status := process.ProcessState.Sys().(syscall.WaitStatus); status.Signal() != syscall.SIGKILL {
		t.Errorf("the idle shim was not killed: %v", process.ProcessState)
	}
}

func TestShimIsKilledOnceItsBundleGoesAfterTheStop(t *testing.T) {
	// No other process may have this name.
	sandbox := fmt.Sprint("stopped-", os.Getpid())
	process, _, endPause, _ := startShim(t, sandbox)
	endPause()
	held := holdShim(process.Process.Pid, sandbox)
	defer held.release()
	if held.abandoned() {
		t.Fatal("a shim that has its bundle is taken for abandoned")
	}

	KillAbandonedShims([]string{sandbox})
	if err := os.Remove(process.Dir); err != nil {
		t.Fatal(err)
	}
	defer time.AfterFunc(abandonTimeout, func() { _ = process.Process.Signal(syscall.SIGTERM) }).Stop()
	_ = process.Wait()
	if status := process.ProcessState.Sys().(syscall.WaitStatus); status.Signal() != syscall.SIGKILL {
		t.Errorf("the abandoned shim was not killed: %v", process.ProcessState)
	}
}
