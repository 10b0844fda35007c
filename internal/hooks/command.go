package hooks

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Subcommand is the hidden command through which the agent starts a hook. Go cannot
// collect garbage until a child has called exec, so a command on a hung or thrashing disk
// would stop the whole agent. Its own binary is in memory.
const Subcommand = "__hook"

const (
	// outputKept is how much of a failed command's output goes into the log.
	outputKept = 512
	// outputTimeout is how long the output of a command that has ended may stay open.
	outputTimeout = time.Second
)

func run(ctx context.Context, command []string, data []byte) error {
	var output tail
	cmd := exec.CommandContext(ctx, "/proc/self/exe", append([]string{Subcommand}, command...)...)
	cmd.Args[0], cmd.Dir, cmd.WaitDelay = "evictd", "/", outputTimeout
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(data), &output, &output
	cmd.Env = slices.DeleteFunc(os.Environ(), func(setting string) bool {
		return strings.HasPrefix(setting, "NOTIFY_SOCKET=") || strings.HasPrefix(setting, "WATCHDOG_")
	})
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return unix.Kill(-cmd.Process.Pid, unix.SIGKILL) }
	if err := cmd.Start(); err != nil {
		return err
	}

	// A process that is stuck in the kernel outlasts even SIGKILL.
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	var err error
	select {
	case err = <-ended:
	case <-ctx.Done():
		select {
		case err = <-ended:
		case <-time.After(outputTimeout):
			return ctx.Err()
		}
	}
	if cmd.ProcessState != nil && cmd.ProcessState.Success() {
		return nil // Even if something that it started still has its output open.
	}
	return fmt.Errorf("%w: %s", err, bytes.TrimSpace(output))
}

// Become replaces this process with the command, less the protection that it inherited
// from the agent.
func Become(command []string) error {
	path, err := exec.LookPath(command[0])
	if err != nil {
		return err
	}
	runtime.LockOSThread() // Niceness is a thread's.
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("0"), 0)
	_ = unix.Setpriority(unix.PRIO_PROCESS, 0, 0)
	return fmt.Errorf("run %s: %w", path, unix.Exec(path, command, os.Environ()))
}

// tail keeps the end of what is written to it. It needs no lock: [exec.Cmd] writes both streams
// from one goroutine, which has ended when Wait returns.
type tail []byte

func (t *tail) Write(text []byte) (int, error) {
	*t = append(*t, text...)
	*t = (*t)[max(len(*t)-outputKept, 0):]
	return len(text), nil
}
