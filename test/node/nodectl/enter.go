package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/evictd/evictd/test/node/internal/wire"
)

// enter, started in a node's PID namespace, joins the rest of the node and becomes the command.
func enter(command wire.Command, report *os.File) error {
	fmt.Fprintln(report, os.Getpid())
	cgroups, err := openCgroups(command.Cgroups)
	if err != nil {
		return err
	}
	if err := wire.Join(command.Init); err != nil {
		return err
	}
	if err := os.Chdir(command.Dir); err != nil {
		return err
	}
	env, err := adoptEnv(command.Env)
	if err != nil {
		return err
	}
	path, err := exec.LookPath(command.Args[0])
	if err != nil {
		return err
	}
	// As late as can be: in a node with no PID to spare, the runtime could not start a thread.
	if err := moveInto(cgroups); err != nil {
		return err
	}
	if err := become(command.UID, command.GID); err != nil {
		return err
	}
	return fmt.Errorf("exec %s: %w", path, unix.Exec(path, command.Args, env))
}

// adoptEnv makes the command's PATH the one searched, and keeps the last of repeated names.
func adoptEnv(env []string) ([]string, error) {
	os.Clearenv()
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		if err := os.Setenv(name, value); err != nil {
			return nil, fmt.Errorf("set %q: %w", entry, err)
		}
	}
	return os.Environ(), nil
}

func openCgroups(dirs []string) ([]*os.File, error) {
	files := make([]*os.File, len(dirs))
	for i, dir := range dirs {
		var err error
		if files[i], err = os.OpenFile(filepath.Join(dir, "cgroup.procs"), os.O_WRONLY, 0); err != nil {
			return nil, err
		}
	}
	return files, nil
}

// moveInto uses raw calls, as the runtime would start a thread to stand in for a slow one.
func moveInto(cgroups []*os.File) error {
	self := byte('0')
	for _, procs := range cgroups {
		if _, _, errno := unix.RawSyscall(unix.SYS_WRITE, procs.Fd(), uintptr(unsafe.Pointer(&self)), 1); errno != 0 {
			return fmt.Errorf("join %s: %w", procs.Name(), errno)
		}
	}
	return nil
}

// become changes only this thread, which is the one that survives exec.
func become(uid, gid int) error {
	for _, call := range [][2]uintptr{{unix.SYS_SETGROUPS, 0}, {unix.SYS_SETGID, uintptr(gid)}, {unix.SYS_SETUID, uintptr(uid)}} {
		if _, _, errno := unix.RawSyscall(call[0], call[1], 0, 0); errno != 0 {
			return fmt.Errorf("become %d:%d: %w", uid, gid, errno)
		}
	}
	return nil
}
