package main

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/daemons"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

// measureUsage times "evictd du" and the two commands that it replaces, in turns. A third of the files each are in
// images, in containers' layers and in volumes. Docker sizes only the last two, as it has the images' sizes stored.
func measureUsage(j *job) {
	const rounds, each = 7, 4
	files := j.Files / 5
	n := newFileNode(j, files)
	docker := daemons.StartDocker(j, n, daemons.DockerConfig{})
	share := files / (3 * each)
	for i := range each {
		image, name := fmt.Sprintf("localhost/app-%d:1", i), fmt.Sprint("app-", i)
		docker.Load(daemons.Image{Name: image, Layers: []daemons.Layer{{Files: (files - 2*each*share + each - 1) / each}}})
		docker.Run("--name", name, "--volume", name+":/volume", image)
		j.check(plant(n, docker.CLI("inspect", "--format={{.GraphDriver.Data.UpperDir}}", name)+"/files", share))
		j.check(plant(n, docker.Root+"/volumes/"+name+"/_data/files", share))
	}
	n.Run(node.Cmd("sync", "--file-system", "/var/lib"))
	j.Logf("the files are made")

	for round := range rounds + 1 {
		report, ours := timeCommand(j, n, "evictd du -o json")
		size, sizing := timeCommand(j, n, "du -sx -B1 /var/lib")
		_, asking := timeCommand(j, n, "docker system df -v")
		var found, theirs float64
		for _, owner := range agenttest.ParseUsage(j, report).Owners {
			if owner.Kind != "overhead" {
				found += float64(owner.Bytes)
			}
		}
		_, err := fmt.Fscan(strings.NewReader(size), &theirs)
		if j.check(err); round > 0 { // The first fills the caches.
			j.addFigure(usageTime+by+evictd, ours)
			j.addFigure(usageTime+by+duAndDocker, sizing+asking)
			j.addFigure(usageDifference, math.Abs(found-theirs)/theirs)
		}
	}
}

// longestCommand is beyond the deadline of a test, which a build outlasts.
const longestCommand = 5 * time.Minute

// timeCommand has a shell in the node time a command, so that its milliseconds hold nothing of the harness.
func timeCommand(j *job, n *nodetest.Node, command string) (output string, took float64) {
	timed := n.Start(node.Cmd("bash", "-ec", "TIMEFORMAT=%3R; { time "+command+" >/run/output; } 2>&1"))
	select {
	case <-timed.Done():
	case <-time.After(longestCommand):
	}
	agenttest.WantExit(j, timed, 0)
	seconds, err := strconv.ParseFloat(strings.TrimSpace(timed.Stdout()), 64)
	j.check(err)
	return n.ReadFile("/run/output"), 1000 * seconds
}
