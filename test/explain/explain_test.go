package explain

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

func TestExplain(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	a := agenttest.Start(t, n, halfDisk, "--eviction-pressure-transition-period=0s")
	agenttest.WantText(t, evictd(n, 0, "explain"), "Nothing has been evicted", "There are no pods")
	a.Hold("web", "-- hog --disk 2Mi")
	a.Hold("db", "--request ephemeral-storage=50Mi -- hog --disk 8Mi")
	a.Hold("vital", "--priority 2000000000 -- hog")
	agenttest.WantVictim(t, a.Run("job", "--priority 100 -- hog --disk 140Mi --fallocate"), "nodefs.available")
	a.AwaitCondition("DiskPressure", "False")

	t.Run("a past eviction", func(t *testing.T) {
		var text string
		nodetest.Eventually(t, func() error {
			if text = evictd(n, 0, "explain", "job"); !strings.Contains(text, "came back.") {
				return fmt.Errorf("the eviction has not finished: %s", text)
			}
			return nil
		})
		agenttest.WantText(t, text, "default/job was evicted", "on /var/lib, against a hard threshold of 120Mi", "Nothing was removed",
			"spared: the others cover the need default/job", "victim default/db 8Mi 50Mi", "critical or protected", "It was killed at once")
		command := regexp.MustCompile(`evictd replay \S+`).FindString(text)
		nodetest.Eventually(t, func() error {
			replayed, err := n.Node.Run(node.Shell(command))
			if err == nil && !strings.Contains(replayed, "default/job") {
				return fmt.Errorf("%q gives: %s", command, replayed)
			}
			return err
		})
	})

	t.Run("who is next", func(t *testing.T) {
		agenttest.WantText(t, evictd(n, 1000, "explain"), "default/job was evicted", "Next in line for nodefs.available",
			"above request default/db", "First for memory.available", "The first in line may be spared")
	})

	t.Run("a living pod, and the advice holds", func(t *testing.T) {
		a.Hold("job", "--priority 100 -- hog --disk 4Mi")
		agenttest.WantText(t, evictd(n, 0, "explain", "job"), "default/job was evicted", "default/job is running", "nodefs.available: place 2 of 3")
		agenttest.WantText(t, evictd(n, 0, "explain", "vital"), "is critical", "It is never evicted")
		agenttest.WantText(t, evictd(n, 0, "explain", "web"), "nodefs.available: place 1 of 3, using 2Mi with no request.",
			"place 2: evictd run --request ephemeral-storage=3Mi",
			"A priority above that of default/job would give it place 2: evictd run --priority 101")

		a.Hold("advised", "--priority 101 -- hog --disk 2Mi")
		var explanation struct {
			Places []struct {
				Signal string
				Place  int
			}
		}
		nodetest.Check(t, json.Unmarshal([]byte(evictd(n, 0, "explain", "advised", "-o", "json")), &explanation))
		if got := explanation.Places[0]; got.Signal != "nodefs.available" || got.Place != 3 {
			t.Errorf("it is not behind web and job: %+v", got)
		}
	})

	t.Run("bad names", func(t *testing.T) {
		a.Hold("web", "--namespace other -- hog")
		agenttest.WantExit(t, n.Start(node.Cmd("evictd", "explain", "web")), 1, "could be any of 2 pods")
		agenttest.WantExit(t, n.Start(node.Cmd("evictd", "explain", "wbe")), 1, `no pod "wbe"`, "default/web")
		agenttest.WantExit(t, n.Start(node.Cmd("evictd", "explain", strings.Repeat("x", 20000))), 1, "over 1024 bytes")
		agenttest.WantExit(t, n.Start(node.Cmd("evictd", "explain", "a", "b")), 2, "one pod")
	})
}
