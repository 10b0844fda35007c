// Package job is "evictd run": the process that waits outside the pod, and its child that becomes the pod.
//
// A node may have hundreds of these, and initialising the agent's libraries would cost each several
// MiB and most of its starting time. So init takes the process over before they are initialised. Go
// initialises next the first package, by import path, whose imports are done. This one comes early only
// while it imports nothing as late as strings, fmt, net or encoding/json; a test holds it to that.
package job

import (
	"os"
	"path"
	"runtime"
	"slices"
	"syscall"
	"unsafe"
)

const (
	// JoinCommand is the child's side of "run". The agent moves only the very process
	// that calls it, so the child asks for itself, and then becomes the user's command.
	JoinCommand = "__join"
	// orderVariable carries an order through RunAfresh, so that ps still shows the user's command line.
	orderVariable = "EVICTD_RUN_ORDER"
	// processorsVariable is 1 for this program's own stages: Go takes memory and threads for each processor.
	processorsVariable = "GOMAXPROCS"
	self               = "/proc/self/exe"
)

func init() {
	if o, ok := decode(os.Getenv(orderVariable), os.Args); ok {
		o.restoreEnvironment()
		rename(path.Base(os.Args[0]))
		os.Exit(o.run())
	}
	if len(os.Args) > 3 && os.Args[1] == JoinCommand {
		if o, ok := decode(os.Args[2], os.Args); ok {
			o.restoreEnvironment()
			os.Exit(statusOf(o.join()))
		}
	}
	// Package prepare takes the others.
	if o, ok := ParsePlain(os.Args); ok && !o.Queues && len(o.Charge) == 0 {
		os.Exit(o.run())
	}
	// The parent-death signal that a CI runner sets is the main thread's, and an exec from another would lose it.
	if slices.Contains(os.Args, "run") {
		runtime.LockOSThread()
	}
}

// RunAfresh runs the job in a new start of this program, which sheds all that has been initialised.
// If there can be none, it runs the job as it is, and returns the exit status.
func (o *Order) RunAfresh() int {
	if slices.Equal(os.Args[max(len(os.Args)-len(o.Command), 0):], o.Command) {
		environment := o.stageEnvironment()
		_ = syscall.Exec(self, os.Args, append([]string{orderVariable + "=" + o.encode()}, environment...))
	}
	return o.run()
}

// stageEnvironment returns the environment of the next stage, and notes in the order what that replaces.
// Go heeds the first of two variables of one name, and drops the second.
func (o *Order) stageEnvironment() []string {
	o.processors, o.hasProcessors = os.LookupEnv(processorsVariable)
	return append([]string{processorsVariable + "=1"}, os.Environ()...)
}

// restoreEnvironment ignores errors, which are only for malformed names.
func (o *Order) restoreEnvironment() {
	_, _ = os.Unsetenv(orderVariable), os.Unsetenv(processorsVariable)
	if o.hasProcessors {
		_ = os.Setenv(processorsVariable, o.processors)
	}
}

// rename gives the process the name that pgrep knows it by, in place of "exe". Init runs on the main thread.
func rename(name string) {
	if text, err := syscall.BytePtrFromString(name); err == nil {
		_, _, _ = syscall.RawSyscall(syscall.SYS_PRCTL, syscall.PR_SET_NAME, uintptr(unsafe.Pointer(text)), 0)
	}
}
