package hardening

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

const ownFiles = `mkdir -p cache/module locked/inner; touch cache/module/file locked/inner/file
	chmod 555 cache/module cache; chmod 000 locked/inner locked`

func awaitGone(t *testing.T, n *nodetest.Node, path string) {
	t.Helper()
	nodetest.Eventually(t, func() error {
		if n.Exists(path) {
			return fmt.Errorf("%s remains", path)
		}
		return nil
	})
}

func TestOthersDirectoriesInScratchAreSetAside(t *testing.T) {
	for _, when := range []string{"eviction", "reboot"} {
		t.Run(when, func(t *testing.T) {
			n := nodetest.New(t, node.Config{})
			a := agenttest.Start(t, n)
			job := n.Start(agenttest.RunCommand("job", "-- hog").As(owner)).WaitOutput("holding")
			scratch, kept := a.Scratch("job"), agenttest.StateDir+"/scratch/kept-"+a.PodUID("job")
			n.Run(node.Shell(fmt.Sprintf(`mkdir /var/lib/work; cd /var/lib/work; mkdir roots others shared empty
				for directory in roots others shared; do echo precious >$directory/file; done; touch made-under-sudo
				chmod 777 shared; chmod 700 others; chown -R %d others; chown %d .`, otherUser, owner)))
			n.Run(node.Shell("cd " + scratch + "; mv /var/lib/work .; " + ownFiles).As(owner))

			if when == "reboot" {
				a.Stop()
				job.Signal(syscall.SIGTERM)
				job.Wait()
				n.Run(node.Shell("rm -r /run/evictd"))
				a = agenttest.Start(t, n)
			} else {
				n.Run(node.Cmd("evictd", "evict", "job"))
			}
			awaitGone(t, n, scratch)
			const want = ".\n./work\n./work/others\n./work/others/file\n./work/roots\n./work/roots/file\n./work/shared\n./work/shared/file\n"
			if left := n.Run(node.Shell("cd " + kept + "; find . | sort")); left != want {
				t.Errorf("set aside:\n%swant:\n%s", left, want)
			}
			a.Stop()
			if count := strings.Count(a.Stderr(), kept); count != 1 {
				t.Errorf("the log names %s %d times:\n%s", kept, count, a.Stderr())
			}
		})
	}
}

func TestScratchGoesWholeIfItsOwnerCouldRemoveIt(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	a := agenttest.Start(t, n)
	for user, script := range map[int]string{owner: ownFiles, 0: ownFiles + fmt.Sprintf("; chown -R %d cache", otherUser)} {
		n.Run(node.Cmd("evictd", "run", "--strict", "--name=job", "--", "sh", "-ec", `cd "$TMPDIR"; `+script).As(user))
	}
	nodetest.Eventually(t, func() error {
		if left := n.Run(node.Cmd("ls", agenttest.StateDir+"/scratch")); left != "" {
			return fmt.Errorf("left: %s\n%s", left, a.Stderr())
		}
		return nil
	})
}

func TestAgentThatIsNotRootRemovesUnreadableScratch(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	const scratch = "/var/lib/own/scratch/pod-0b9f6c1e-5d0a-4c57-9a43-2f1e8d7c6b5a"
	n.Run(node.Shell("mkdir -p " + scratch + "; cd " + scratch + "; " + ownFiles + "; chmod 000 .").As(owner))
	n.Start(node.Cmd("evictd", "--state-dir=/var/lib/own", "--run-dir=/tmp/run", "--socket=/tmp/run/own.sock", "--listen=").As(owner))
	awaitGone(t, n, scratch)
}
