package main

import (
	"bytes"
	"os"
	"runtime"
	"slices"
	"syscall"
	"time"
)

const mainThreadFlag = "main-thread-exits"

// Only a lock taken in init keeps main on the process's first thread.
func init() {
	if slices.Contains(os.Args, "--"+mainThreadFlag) {
		runtime.LockOSThread()
	}
}

// runWithoutMainThread is a C program's pthread_exit in main: the process lives on, led by a zombie.
func runWithoutMainThread(o options) {
	go func() {
		for !leaderIsZombie() {
			time.Sleep(tick)
		}
		if err := run(o); err != nil {
			fail(err)
		}
		os.Exit(0)
	}()
	// To Go this is a call that blocks for good.
	_, _, _ = syscall.Syscall(syscall.SYS_EXIT, 0, 0, 0)
}

func leaderIsZombie() bool {
	status, err := os.ReadFile("/proc/self/status")
	if err != nil {
		fail(err)
	}
	return bytes.Contains(status, []byte("State:\tZ"))
}
