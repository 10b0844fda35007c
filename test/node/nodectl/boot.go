package main

import (
	"fmt"
	"os"
	"os/exec"
	"os/signal"

	"golang.org/x/sys/unix"

	"github.com/evictd/evictd/test/node/internal/wire"
)

// boot furnishes the fresh namespaces that it was started in, and becomes their PID 1.
func boot(node wire.Node, report *os.File) error {
	cat, err := exec.LookPath("cat")
	if err != nil {
		return err
	}
	if err := joinCgroups(node.Cgroups.Dirs()); err != nil {
		return err
	}
	if err := unix.Unshare(unix.CLONE_NEWCGROUP); err != nil {
		return fmt.Errorf("unshare cgroups: %w", err)
	}
	if err := joinCgroups(node.Cgroups.Leaves()); err != nil {
		return err
	}
	if err := mountAll(node); err != nil {
		return err
	}
	if err := unix.Sethostname([]byte("node")); err != nil {
		return fmt.Errorf("set host name: %w", err)
	}
	if err := raiseLoopback(); err != nil {
		return fmt.Errorf("raise loopback: %w", err)
	}
	// The hog takes without bound only where it finds this file.
	if err := os.WriteFile("/run/disposable", nil, 0o644); err != nil {
		return err
	}

	// With SIGCHLD ignored the kernel reaps orphans itself, so cat is a whole init. Unlike a Go
	// program it never needs a new thread, and it is too small to tempt the OOM killer.
	signal.Ignore(unix.SIGCHLD)
	fmt.Fprintln(report, os.Getpid())
	return fmt.Errorf("exec %s: %w", cat, unix.Exec(cat, []string{"init"}, nil))
}

func joinCgroups(dirs []string) error {
	files, err := openCgroups(dirs)
	if err != nil {
		return err
	}
	err = moveInto(files)
	// A mount with a file open for writing cannot be made read-only.
	for _, file := range files {
		file.Close()
	}
	return err
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}
