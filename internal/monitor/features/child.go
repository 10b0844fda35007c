package features

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// childName is the argv[0] by which this binary knows that it is to try the calls.
	childName = "evictd-probe"
	// childTimeout ends a child of which a filter has killed only one thread, or that a thrashing node starves.
	childTimeout = 30 * time.Second
)

// In init, so that any binary that can start the child can also be it.
func init() {
	if len(os.Args) != 2 || os.Args[0] != childName {
		return
	}
	// A death by SIGSYS is an answer, and should leave no core file.
	_ = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0)
	first, _ := strconv.Atoi(os.Args[1])
	for _, c := range calls[min(max(first, 0), len(calls)):] {
		fmt.Print(c.name, " ")
		fmt.Println(int(c.try()))
	}
	os.Exit(0)
}

// tryInChildren tries the calls where a seccomp filter may answer with death, which is systemd's default. It starts
// one child, and another after each death. Only the last result can have an error.
func tryInChildren(ctx context.Context) (results []result) {
	ctx, cancel := context.WithTimeout(ctx, childTimeout)
	defer cancel()
	for len(results) < len(calls) {
		child := exec.CommandContext(ctx, "/proc/self/exe", strconv.Itoa(len(results)))
		child.Args[0], child.Dir = childName, "/"
		output, err := child.Output()
		// Each answer is a name and a number, and a name alone is a call that did not return.
		words := strings.Fields(string(output))
		for ; len(words) >= 2; words = words[2:] {
			errno, _ := strconv.Atoi(words[1])
			results = append(results, result{errno: unix.Errno(errno)})
		}
		switch {
		case len(results) == len(calls):
		case len(words) == 1 && child.ProcessState.Sys().(syscall.WaitStatus).Signal() == unix.SIGSYS:
			results = append(results, result{fatal: true})
		default:
			return append(results, result{err: fmt.Errorf("its process failed (%w)", err)})
		}
	}
	return results
}
