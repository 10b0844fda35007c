// Record runs a real program in a disposable node, and prints as CSV what evictd would charge
// it every 50 ms: unreclaimable memory, bytes on disk, and tasks. The simulator replays these
// traces, since real programs grow in bursts that no formula would think of.
//
//	cd test/simulator
//	../delegate go run ./record -prefix DIR record/workloads/postgres.sh >scenario/traces/postgres.csv
//	../delegate go run ./record record/workloads/jvm.sh >scenario/traces/jvm.csv
//	../delegate go run ./record -prefix "$(go env GOROOT)" record/workloads/build.sh >scenario/traces/build.csv
//
// Each trace is the first minute of its script, on Debian 12 with cgroup v1 and ext4. The two
// cores were shared with other work, so the programs are slower than on an idle machine.
//
//   - postgres: PostgreSQL 18.6 from conda-forge, installed in DIR, with its default settings.
//     It runs initdb, pgbench -i at scale 10, 8 clients for 25 s, nothing for 5 s, pgbench -i at
//     scale 20, and then 16 clients. pgbench is charged too.
//   - jvm: OpenJDK 17.0.15 with a heap of at most 512 MiB and the collector that it picks, G1.
//     It compiles and runs Sessions.java, whose load rises and falls every 20 s.
//   - build: Go 1.26.8 builds its standard library and tools from an empty cache, four at a time.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/evictd/evictd/test/node"
)

const (
	// disk holds the workload's files and nothing else.
	disk = "/var/lib"
	// scripts is where the node sees the script's directory.
	scripts = "/run/scripts"
	// nobody is in every user database, which PostgreSQL requires of its user.
	nobody = 65534
)

func main() {
	prefix := flag.String("prefix", "", "a directory whose bin is put on the script's PATH")
	length := flag.Duration("length", time.Minute, "how long to record")
	flag.Parse()
	if flag.NArg() != 1 {
		fmt.Fprintln(os.Stderr, "usage: record [-prefix DIR] [-length 1m] SCRIPT")
		os.Exit(2)
	}
	if err := record(flag.Arg(0), *prefix, *length); err != nil {
		fmt.Fprintln(os.Stderr, "record:", err)
		os.Exit(1)
	}
}

func record(script, prefix string, length time.Duration) (err error) {
	binaries, err := node.Build()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, binaries.Close()) }()
	// Roomy enough that no limit shapes the trace.
	n, err := node.New(binaries, node.Config{Memory: 4 * node.GiB, Disks: []node.Disk{{Path: disk, Size: 4 * node.GiB}}})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, n.Close()) }()

	m, err := newMeter(n)
	if err != nil {
		return err
	}
	defer m.close()
	workload, err := start(n, script, prefix)
	if err != nil {
		return err
	}
	return m.trace(os.Stdout, workload, length)
}

// start runs the script in the workload's cgroup, without root's rights.
func start(n *node.Node, script, prefix string) (*node.Process, error) {
	if err := n.Share(filepath.Dir(script), scripts); err != nil {
		return nil, err
	}
	path := node.Path
	if prefix != "" {
		prefix, err := filepath.Abs(prefix)
		if err != nil {
			return nil, err
		}
		// At its own path, which programs have compiled in and the node may have covered.
		if err := n.Share(prefix, prefix); err != nil {
			return nil, err
		}
		path = prefix + "/bin:" + path
	}
	const enter = `echo $$ >"$1/cgroup.procs"; echo $$ >"$2/cgroup.procs"
		exec setpriv --reuid="$3" --regid="$3" --clear-groups sh -e "$4"`
	command := node.Cmd("sh", "-ec", enter, "sh", n.CgroupRoot("memory")+cgroup, n.CgroupRoot("pids")+cgroup,
		fmt.Sprint(nobody), filepath.Join(scripts, filepath.Base(script)))
	command.Dir, command.Env = disk, []string{"PATH=" + path, "TMPDIR=" + disk, "HOME=" + disk}
	return n.Start(command)
}
