package job

import (
	"errors"
	"os"
	"os/signal"
	"runtime"
	"sync"
	"syscall"
	"unsafe"

	"github.com/evictd/evictd/internal/sys/threads"
)

// spareThreads covers receiving signals, running, and two threads that are slow to go idle after a handover.
const spareThreads = 4

var forwarded = [...]syscall.Signal{
	syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGALRM, syscall.SIGWINCH,
}

// outcome is how a child ended.
type outcome struct {
	// report is empty if the child neither became a pod nor is to try again.
	report string
	status exitError
	// interrupted means that this process was told to end meanwhile.
	interrupted bool
}

// supervise starts the child that becomes the pod, and waits for it. This process
// stays outside the pod, so that it lives to say why the pod was evicted.
func (j *job) supervise() (child outcome, err error) {
	// Init is tied to its thread, so each time that it woke would be a handover, which takes a spare one.
	var unlocked sync.WaitGroup
	unlocked.Go(func() { child, err = j.awaitChild() })
	unlocked.Wait()
	return child, err
}

func (j *job) awaitChild() (child outcome, err error) {
	// The pipe is inherited under its own number. Putting it at 3 would displace
	// what the caller passes on, such as make's jobserver.
	var pipe [2]int
	if err := syscall.Pipe2(pipe[:], syscall.O_NONBLOCK); err != nil {
		return child, errors.New("make a pipe: " + err.Error())
	}
	syscall.CloseOnExec(pipe[0])
	defer func() { _ = syscall.Close(pipe[0]) }()
	j.report = pipe[1]

	// The pod may end on a node with no free PID, and its status must not be lost then.
	runtime.GOMAXPROCS(1)
	signals, exits := make(chan os.Signal, len(forwarded)), make(chan os.Signal, 1)
	signal.Notify(exits, syscall.SIGCHLD)
	defer signal.Stop(exits)
	for _, s := range forwarded {
		if !signal.Ignored(s) { // What nohup ignores stays ignored in the child.
			signal.Notify(signals, s)
		}
	}
	defer signal.Stop(signals)
	threads.Reserve(spareThreads)
	environment := j.stageEnvironment()
	pid, err := syscall.ForkExec(self, append([]string{"evictd", JoinCommand, j.encode()}, j.Command...),
		&syscall.ProcAttr{Env: environment, Files: []uintptr{0, 1, 2}})
	_ = syscall.Close(pipe[1])
	if err != nil {
		return child, &os.PathError{Op: "fork/exec", Path: self, Err: err}
	}

	// Only this loop reaps the child, so its PID is its own for as long as signals are sent to it.
	for {
		select {
		case s := <-signals:
			j.forward(s.(syscall.Signal), pid, &child, pipe[0])
		case <-exits:
			var how syscall.WaitStatus
			if reaped, err := syscall.Wait4(pid, &how, syscall.WNOHANG, nil); err != nil {
				return child, os.NewSyscallError("wait", err)
			} else if reaped == 0 {
				continue
			}
			if child.status = exitError(how.ExitStatus()); how.Signaled() {
				child.status = 128 + exitError(how.Signal())
			}
			// A terminal signals both at once, and select may have seen the child's end first.
			for len(signals) > 0 {
				child.interrupted = interrupts(<-signals) || child.interrupted
			}
			child.read(pipe[0])
			return child, nil
		}
	}
}

// read takes the report if it has come.
func (o *outcome) read(pipe int) {
	var text [128]byte
	if n, _ := syscall.Read(pipe, text[:]); n > 0 {
		o.report = string(text[:n])
	}
}

func interrupts(s os.Signal) bool {
	return s == syscall.SIGHUP || s == syscall.SIGINT || s == syscall.SIGQUIT || s == syscall.SIGTERM
}

func (j *job) forward(s syscall.Signal, pid int, child *outcome, pipe int) {
	// A terminal sends these to the child itself, and a second Ctrl-C often means "force".
	if fromKeyboard := s == syscall.SIGINT || s == syscall.SIGQUIT || s == syscall.SIGWINCH; !fromKeyboard || !inForeground() {
		_ = syscall.Kill(pid, s) // It fails only if the child has become another user's.
	}
	if !interrupts(s) {
		return
	}
	child.interrupted = true
	// A paused job takes no signal.
	if child.read(pipe); j.ticket != "" && child.report != "" {
		j.agent.tell("/v1/pods/" + child.report + "/interrupt")
	}
}

func inForeground() bool {
	terminal, err := syscall.Open("/dev/tty", syscall.O_RDONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer func() { _ = syscall.Close(terminal) }()
	var group int32
	_, _, failure := syscall.Syscall(syscall.SYS_IOCTL, uintptr(terminal), syscall.TIOCGPGRP, uintptr(unsafe.Pointer(&group)))
	return failure == 0 && int(group) == syscall.Getpgrp()
}
