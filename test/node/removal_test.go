package node_test

import (
	"bufio"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

// traces lists the cgroups, loop devices, mounts and files of a node that the host can see.
func traces(name string) []string {
	var found []string
	_ = filepath.WalkDir("/sys/fs/cgroup", func(path string, _ fs.DirEntry, _ error) error {
		if filepath.Base(path) == name {
			found = append(found, path)
		}
		return nil
	})
	lists, _ := filepath.Glob("/sys/block/loop*/loop/backing_file")
	for _, list := range append(lists, "/proc/self/mountinfo") {
		if content, _ := os.ReadFile(list); strings.Contains(string(content), name) {
			found = append(found, list)
		}
	}
	images, _ := filepath.Glob(filepath.Join(os.TempDir(), name+"*"))
	return append(found, images...)
}

// messyNode has a busy disk, and a frozen process with children in a nested cgroup.
func messyNode(t *testing.T) (*nodetest.Node, *nodetest.Process) {
	t.Helper()
	n := nodetest.New(t, node.Config{})
	pod := n.CgroupRoot("freezer") + "/slice/pod"
	p := n.Start(node.Shell("mkdir -p " + pod + "; echo $$ >" + pod + "/cgroup.procs; " +
		"exec hog --dir /var/lib --disk 1Mi --pids 5 --ignore-term")).WaitOutput("holding")
	control, value, state, frozen := "/freezer.state", "FROZEN", "/freezer.state", "FROZEN"
	if n.Layout() == node.V2 {
		control, value, state, frozen = "/cgroup.freeze", "1", "/cgroup.events", "frozen 1"
	}
	n.WriteFile(pod+control, value)
	nodetest.Eventually(t, func() error {
		if now := n.ReadFile(pod + state); !strings.Contains(now, frozen) {
			return fmt.Errorf("the pod is %q", now)
		}
		return nil
	})
	return n, p
}

func expectPresent(t *testing.T, name string) {
	t.Helper()
	if found := strings.Join(traces(name), " "); !strings.Contains(found, "cgroup") || !strings.Contains(found, "loop") {
		t.Fatalf("a live node shows as %q, want cgroups and a loop device", found)
	}
}

func TestCloseLeavesNothing(t *testing.T) {
	n, p := messyNode(t)
	expectPresent(t, n.Name())
	nodetest.Check(t, n.Close())
	expect(t, "traces", strings.Join(traces(n.Name()), " "), "")
	expect(t, "status of the frozen process", p.Wait(), killed)
}

func TestKilledTestLeavesNothing(t *testing.T) {
	const victimEnv = "NODE_TEST_VICTIM"
	if os.Getenv(victimEnv) != "" {
		n, _ := messyNode(t)
		fmt.Println(n.Name())
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	if _, err := node.Layouts(); err != nil {
		nodetest.Skip(t, err)
	}

	victim := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	victim.Env = append(os.Environ(), victimEnv+"=1", node.BinariesEnv+"="+nodetest.Binaries(t).Dir)
	stdin, err := victim.StdinPipe()
	nodetest.Check(t, err)
	defer stdin.Close()
	stdout, err := victim.StdoutPipe()
	nodetest.Check(t, err)
	nodetest.Check(t, victim.Start())
	line, err := bufio.NewReader(stdout).ReadString('\n')
	nodetest.Check(t, err)
	name := strings.TrimSpace(line)
	expectPresent(t, name)

	nodetest.Check(t, victim.Process.Kill())
	_ = victim.Wait()
	nodetest.Eventually(t, func() error {
		if left := traces(name); len(left) > 0 {
			return fmt.Errorf("left behind: %v", left)
		}
		return nil
	})
}
