package footprint

import (
	"strings"
	"testing"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

// ways has flags for each way in which "evictd run" begins: at once, prepared, and through the full parser.
var ways = []string{"--request memory=8Mi", "--wait --charge /mnt", "--request memory=7.5Mi"}

func TestRunLeavesTheLibrariesUninitialised(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	agenttest.Start(t, n)
	// Each library marks a point in the order of initialisation, and is counted over all starts of the program.
	for i, want := range []map[string]int{{"reflect": 0, "regexp": 0}, {"reflect": 1, "regexp": 0}, {"reflect": 1, "regexp": 1}} {
		trace := n.Run(node.Shell("GODEBUG=inittrace=1 evictd run --strict --name light " + ways[i] + " -- true 2>&1"))
		for library, count := range want {
			if got := strings.Count(trace, "init "+library+" @"); got != count {
				t.Errorf("with %s, %s is initialised %d times, want %d", ways[i], library, got, count)
			}
		}
	}
}

func TestRunsStagesLeaveNoTrace(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	agenttest.Start(t, n)
	for _, flags := range ways {
		run := "evictd run --strict --name look " + flags + " -- "
		for _, prepare := range []string{"", "export GOMAXPROCS=3; ", "export GOMAXPROCS=; ", "ulimit -Sn 100; trap '' HUP INT; exec 3</dev/null; "} {
			for _, look := range []string{"env | grep -v ^TMPDIR= | sort", "grep -h -e SigIgn -e SigBlk -e 'open files' /proc/self/status /proc/self/limits", "ls /proc/self/fd"} {
				if got, want := n.Run(node.Shell(prepare+run+look)), n.Run(node.Shell(prepare+look)); got != want {
					t.Errorf("%s%s%s gives %q, and a plain command %q", prepare, run, look, got, want)
				}
			}
		}
		if got := n.Run(node.Shell(run + `sh -c 'cat /proc/$PPID/comm; tr "\0" " " </proc/$PPID/cmdline'`)); !strings.HasPrefix(got, "evictd\n"+run) {
			t.Errorf("ps would show %q", got)
		}
	}
}
