package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/evictd/evictd/internal/sys/resident"
	"github.com/evictd/evictd/internal/sys/wait"
)

// spareThreads covers waiting for the child, polling, running, and one handover.
const spareThreads = 4

var forwarded = []os.Signal{unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGUSR1, unix.SIGUSR2, unix.SIGALRM, unix.SIGWINCH}

// outcome is how a child ended.
type outcome struct {
	// report is empty if the child neither became a pod nor is to try again.
	report string
	status int
	// interrupted means that this process was told to end meanwhile.
	interrupted bool
}

// supervise starts the child that becomes the pod, and waits for it. This process
// stays outside the pod, so that it lives to say why the pod was evicted.
func supervise(o joinRequest, command []string) (outcome, error) {
	// The pipe is inherited under its own number. Putting it at 3 would displace
	// what the caller passes on, such as make's jobserver.
	var pipe [2]int
	if err := unix.Pipe(pipe[:]); err != nil {
		return outcome{}, fmt.Errorf("make a pipe: %w", err)
	}
	unix.CloseOnExec(pipe[0])
	report := os.NewFile(uintptr(pipe[0]), "report")
	defer func() { _ = report.Close() }()
	o.Report = pipe[1]
	text, err := json.Marshal(o)
	if err != nil {
		return outcome{}, err
	}

	signals := make(chan os.Signal, len(forwarded))
	for _, s := range forwarded {
		if !signal.Ignored(s) { // What nohup ignores stays ignored in the child.
			signal.Notify(signals, s)
		}
	}
	defer close(signals)
	defer signal.Stop(signals)
	// The pod may end on a node with no free PID, and its status must not be lost then.
	runtime.GOMAXPROCS(1)
	resident.ReserveThreads(spareThreads)
	child, err := os.StartProcess("/proc/self/exe", append([]string{"evictd", joinCommand, string(text)}, command...),
		&os.ProcAttr{Files: []*os.File{os.Stdin, os.Stdout, os.Stderr}})
	_ = unix.Close(pipe[1])
	if err != nil {
		return outcome{}, err
	}
	life, end := context.WithCancel(context.Background())
	defer end()
	interrupted := wait.NewSignal()
	var told atomic.Bool
	go forward(signals, child, func() {
		told.Store(true)
		interrupted.Send()
	})

	reported, _ := io.ReadAll(report)
	if o.Start.Ticket != "" {
		// A paused job takes no signal.
		go interrupted.Serve(life, func() { _ = o.Socket.Interrupt(life, string(reported)) })
	}
	state, err := child.Wait()
	if err != nil {
		return outcome{}, err
	}
	status := state.ExitCode()
	if how, ok := state.Sys().(syscall.WaitStatus); ok && how.Signaled() {
		status = 128 + int(how.Signal())
	}
	return outcome{string(reported), status, told.Load()}, nil
}

func forward(signals <-chan os.Signal, child *os.Process, interrupted func()) {
	for s := range signals {
		if s == unix.SIGHUP || s == unix.SIGINT || s == unix.SIGQUIT || s == unix.SIGTERM {
			interrupted()
		}
		// A terminal sends these to the child itself, and a second Ctrl-C often means "force".
		if fromKeyboard := s == unix.SIGINT || s == unix.SIGQUIT || s == unix.SIGWINCH; !fromKeyboard || !inForeground() {
			_ = child.Signal(s) // It fails only if the child has exited.
		}
	}
}

func inForeground() bool {
	terminal, err := unix.Open("/dev/tty", unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(terminal)
	group, err := unix.IoctlGetUint32(terminal, unix.TIOCGPGRP)
	return err == nil && int(group) == unix.Getpgrp()
}
