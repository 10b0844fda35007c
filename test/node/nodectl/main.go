// Nodectl does the parts of the node harness that need a process of their own. Package wire
// describes how it is called.
package main

import (
	"encoding/json"
	"fmt"
	"os"
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/evictd/evictd/test/node/internal/wire"
)

func main() {
	if len(os.Args) != 3 {
		fmt.Fprintln(os.Stderr, "usage: nodectl keep|boot|enter REQUEST")
		os.Exit(2)
	}
	// Namespaces and credentials belong to a thread, and exec keeps those of its caller.
	runtime.LockOSThread()
	unix.CloseOnExec(wire.ReportFD)
	report := os.NewFile(wire.ReportFD, "report")

	var err error
	switch verb := os.Args[1]; verb {
	case "keep":
		err = serve(keep, report)
	case "boot":
		err = serve(boot, report)
	case "enter":
		err = serve(enter, report)
	default:
		err = fmt.Errorf("unknown verb %q", verb)
	}
	if err != nil {
		if _, late := fmt.Fprintf(report, "\n%v", err); late != nil {
			fmt.Fprintln(os.Stderr, err)
		}
		os.Exit(1)
	}
}

func serve[Request any](verb func(Request, *os.File) error, report *os.File) error {
	var request Request
	if err := json.Unmarshal([]byte(os.Args[2]), &request); err != nil {
		return fmt.Errorf("decode request: %w", err)
	}
	return verb(request, report)
}
