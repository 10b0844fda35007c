package main

import (
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/evictd/evictd/internal/runtime/container"
	"github.com/evictd/evictd/internal/sys/kernelfile"
	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/daemons"
	"github.com/evictd/evictd/test/node"
)

// workload is a kind of pod that a daemon runs.
type workload string

const (
	dockerContainer    workload = "Docker container"
	restartedContainer workload = "Docker container with a restart policy"
	kubernetesPod      workload = "Kubernetes pod"
)

var workloads = []workload{dockerContainer, restartedContainer, kubernetesPod}

func (w workload) contest(r resource) string { return r.title() + ", " + string(w) }

// measureDocker times the agent on Docker 29. A container that would be restarted is killed only once Docker knows.
func measureDocker(j *job) {
	for _, r := range resources {
		j.do(string(r), func(j *job) {
			a := newArena(j, r, kubeletRoom)
			c := a.enterDocker()
			a.timeReaction(dockerContainer.contest(r)+by+evictd, j.containerTrials(), true)
			c.restartPolicy = "unless-stopped"
			a.timeReaction(restartedContainer.contest(r)+by+evictd, j.containerTrials(), true)
		})
	}
}

// measureKubernetes times the agent beside a kubelet that has no thresholds.
func measureKubernetes(j *job) {
	for _, r := range resources {
		j.do(string(r), func(j *job) {
			a := newArena(j, r, kubeletRoom)
			p := &pods{arena: a, standing: map[string]bool{}, cluster: daemons.StartCluster(j, a.node, daemons.ClusterConfig{})}
			p.cluster.Apply(firstToGo)
			p.agent = a.enterBesideDaemons(p, "--runtime=kubernetes", "--kubeconfig="+daemons.AdminKubeconfig, "--hostname-override="+daemons.NodeName)
			a.timeReaction(kubernetesPod.contest(r)+by+evictd, j.containerTrials(), true)
		})
	}
}

// daemonStartRoom is small, since the ballast takes what is left of it just before the race. The agent would weigh a
// gain that is no pod's against the hog's, and watch both.
var daemonStartRoom = map[resource]int64{memory: 24 * node.MiB, disk: 4 * node.MiB}

// enterBesideDaemons starts the agent on a node that is filled already, or it would take the ballast for a leak.
func (a *arena) enterBesideDaemons(c contender, flags ...string) *agenttest.Agent {
	agentRoom := map[resource]int64{memory: 32 * node.MiB, disk: 16 * node.MiB}[a.resource]
	a.contender, a.startRoom, a.besideDaemons = c, daemonStartRoom[a.resource], true
	c.muster()
	a.leave(a.threshold+a.HogMiB*node.MiB+a.startRoom+agentRoom, true)
	return agenttest.Start(a.job, a.node, append(a.agentFlags(), flags...)...)
}

// containerTrials is fewer than for local pods, as each takes seconds to set up.
func (s sizes) containerTrials() int { return (s.Trials + 1) / 2 }

// containers runs hogs and bystanders as containers of Docker, which the agent watches.
type containers struct {
	*arena
	docker        *daemons.Engine
	agent         *agenttest.Agent
	restartPolicy string
	// standing has the IDs of the bystanders.
	standing [bystanders]string
	named    int
}

func (a *arena) enterDocker() *containers {
	c := &containers{arena: a, docker: daemons.StartDocker29(a.job, a.node, daemons.DockerConfig{}), restartPolicy: "no"}
	c.agent = a.enterBesideDaemons(c, "--runtime=docker", "--docker-endpoint=unix://"+c.docker.Socket)
	return c
}

func (c *containers) start(h hog) func() bool {
	c.named++
	name := fmt.Sprint("hog-", c.named)
	// The layer of any other container would stay, so evicting it would give no relief.
	id := c.docker.Run(append([]string{"--name", name, "--label", container.LabelPrefix + "disposable=true", "--restart", c.restartPolicy, daemons.HogImage}, h.flags(c.resource)...)...)
	c.docker.WaitOutput(id, "ready")
	awaitListed(c.job, c.agent, name)
	return func() bool {
		evicted := wasEvicted(c.agent, name)
		c.docker.WaitState(id, daemons.Gone)
		return evicted
	}
}

func (c *containers) muster() (killed int) {
	for i, id := range c.standing {
		if id != "" && c.docker.State(id) == "running" {
			continue
		} else if id != "" {
			killed++
		}
		c.standing[i] = c.docker.Run(daemons.HogImage, fmt.Sprintf("--%s=%d", c.resource, bystanderSize))
		c.docker.WaitOutput(c.standing[i], "holding")
	}
	return killed
}

// ownGauge reads what a process has resident, or has written. It gives zero once the process has gone.
func ownGauge(j *job, pid int, r resource) func() int64 {
	name, key, unit := "status", "RssAnon", int64(node.KiB)
	if r == disk {
		name, key, unit = "io", "wchar", 1
	}
	file, err := os.Open(fmt.Sprintf("/proc/%d/%s", pid, name))
	j.check(err)
	j.Cleanup(func() { j.check(file.Close()) })
	var reader kernelfile.Reader
	return func() int64 {
		text, _ := reader.Read(file)
		return kernelfile.Optional(text, key) * unit
	}
}

// daemonSettling lets the daemons finish with a new container, and give back what starting it took.
const daemonSettling = 500 * time.Millisecond

// awaitListed returns once the agent has heard of a pod from its daemon.
func awaitListed(j *job, agent *agenttest.Agent, name string) {
	j.check(node.Eventually(func() error {
		for _, pod := range agent.Status().Pods {
			if pod.Name == name {
				return nil
			}
		}
		return fmt.Errorf("the agent does not list %s", name)
	}))
	time.Sleep(daemonSettling)
}

func wasEvicted(agent *agenttest.Agent, name string) bool {
	return node.Eventually(func() error {
		if !slices.Contains(agent.Evicted(), name) {
			return fmt.Errorf("the agent does not say that it evicted %s", name)
		}
		return nil
	}) == nil
}
