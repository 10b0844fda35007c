package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/evictd/evictd/test/node/internal/cgtree"
	"github.com/evictd/evictd/test/node/internal/wire"
)

const removalTimeout = time.Minute

// keep makes a node, and removes it when standard input ends. It stays outside the node and
// outlives the test, so a test that panics, times out or is killed leaves nothing behind.
func keep(node wire.Node, report *os.File) (err error) {
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, unix.SIGTERM, unix.SIGINT, unix.SIGHUP, unix.SIGPIPE)

	defer func() { err = errors.Join(err, retry(node.Cgroups.Remove)) }()
	if err := node.Cgroups.Create(node.Limits); err != nil {
		return err
	}

	answer, bootReport, err := os.Pipe()
	if err != nil {
		return err
	}
	pid1 := exec.Command("/proc/self/exe", "boot", os.Args[2])
	pid1.Stdin, pid1.ExtraFiles = os.Stdin, []*os.File{bootReport}
	pid1.SysProcAttr = &syscall.SysProcAttr{
		Setsid:     true,
		Cloneflags: unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET | unix.CLONE_NEWUTS | unix.CLONE_NEWIPC,
	}
	if err := pid1.Start(); err != nil {
		return fmt.Errorf("start PID 1: %w", err)
	}
	// PID 1 is reaped no sooner, so its id, by which the harness finds the node, is not reused.
	defer func() { err = errors.Join(err, halt(pid1.Process, node.Cgroups)) }()
	bootReport.Close()
	if _, err := wire.ReadReport(answer); err != nil {
		return err
	}
	fmt.Fprintln(report, pid1.Process.Pid)
	report.Close()

	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		stop <- unix.SIGHUP
	}()
	<-stop
	return nil
}

// halt kills PID 1, which the kernel lets end only after every other process of the node.
func halt(pid1 *os.Process, cgroups cgtree.Tree) error {
	if err := pid1.Kill(); err != nil {
		return fmt.Errorf("kill PID 1: %w", err)
	}
	return retry(func() error {
		cgroups.Thaw()
		if reaped, err := unix.Wait4(pid1.Pid, nil, unix.WNOHANG, nil); err != nil || reaped != 0 {
			return err
		}
		return errors.New("a process of the node will not die")
	})
}

func retry(attempt func() error) error {
	deadline := time.Now().Add(removalTimeout)
	for {
		err := attempt()
		if err == nil || time.Now().After(deadline) {
			return err
		}
		time.Sleep(5 * time.Millisecond)
	}
}
