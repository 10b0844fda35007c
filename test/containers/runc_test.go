//go:build daemons

package containers

import (
	"fmt"
	"path"
	"strings"
	"testing"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/daemons"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

// runcPod is what the status says of a pod.
type runcPod struct {
	Name, Runtime    string
	Priority         int
	Protected        bool
	Limits           struct{ Memory int64 }
	EphemeralStorage int64
}

// awaitRuncPod waits until a pod of the name passes the check.
func awaitRuncPod(t *testing.T, a *agenttest.Agent, name string, check func(runcPod) bool) {
	t.Helper()
	nodetest.Eventually(t, func() error {
		var status struct{ Pods []runcPod }
		a.Decode("/v1/status", &status)
		for _, p := range status.Pods {
			if p.Name == name && check(p) {
				return nil
			}
		}
		return fmt.Errorf("%s is not as it should be among %+v", name, status.Pods)
	})
}

func TestRuncHogIsEvictedAmongBystanders(t *testing.T) {
	n := daemons.NewNode(t, node.Config{Memory: 512 * node.MiB})
	const root = "/run/made/later"
	flags := []string{"--runtime=runc", "--runc-root=/run/runc," + root}
	a := agenttest.Start(t, n, flags...)
	hog := runcBundle{id: "hog", args: "--memory 96Mi --term-delay 200ms", root: root, annotations: map[string]string{
		"evictd/grace-period": "7s", "evictd/disposable": "true",
	}}
	victim := hog.start(t, n)
	bystanders := []*nodetest.Process{
		runcBundle{id: "limited", args: "--memory 8Mi", memoryLimit: 64 * node.MiB}.start(t, n),
		runcBundle{id: "protected", args: "--memory 112Mi", annotations: map[string]string{"evictd/protected": "true"}}.start(t, n),
		runcBundle{id: "kubelets", annotations: map[string]string{"io.kubernetes.cri.container-type": "container"}}.start(t, n),
		runcBundle{id: "small", annotations: map[string]string{"evictd/priority": "5"}}.start(t, n),
	}
	a.AwaitPods("hog", "limited", "protected", "small")
	awaitRuncPod(t, a, "limited", func(p runcPod) bool { return p.Limits.Memory == 64*node.MiB })
	awaitRuncPod(t, a, "small", func(p runcPod) bool { return p.Priority == 5 })

	threshold := *a.Status().Signal("memory.available").Available + 40*node.MiB
	a = a.Restart(append(flags, fmt.Sprint("--eviction-soft=memory.available<", threshold), "--eviction-soft-grace-period=memory.available=100ms")...)
	victim.Wait()
	agenttest.WantText(t, victim.Stdout(), "got SIGTERM")
	a.AwaitPods("limited", "protected", "small")
	a.WantEvicted("hog")
	if grace := a.History()[0].GraceSeconds; grace != 7 {
		t.Errorf("the grace was %v s, want the annotation's 7", grace)
	}
	agenttest.WantUnharmed(t, bystanders...)
	if !n.Exists(hog.directory() + "/rootfs/users-file") {
		t.Error("the bundle's rootfs was deleted")
	}
	agenttest.WantText(t, n.Run(node.Cmd("runc", "--root", root, "state", "hog")), `"status": "stopped"`)
}

func TestRuncChargesARootOnlyToItsOneWriter(t *testing.T) {
	n := daemons.NewNode(t, node.Config{})
	n.Run(node.Shell("cd /var/lib; mkdir lower upper work merged; head -c 16M /dev/zero >lower/image"))
	nodetest.Check(t, n.Mount("overlay", "/var/lib/merged", "overlay", 0, "lowerdir=/var/lib/lower,upperdir=/var/lib/upper,workdir=/var/lib/work"))
	runcBundle{id: "layered", args: "--disk 4Mi", rootfs: "/var/lib/merged"}.start(t, n)
	runcBundle{id: "plain", args: "--disk 8Mi"}.start(t, n)
	runcBundle{id: "reader", rootfs: "/var/lib/common"}.start(t, n)
	runcBundle{id: "writer", args: "--disk 8Mi", rootfs: "/var/lib/common"}.start(t, n)
	a := agenttest.Start(t, n, "--runtime=runc")
	for name, mebibytes := range map[string]int64{"layered": 4, "plain": 8, "reader": 0} {
		awaitRuncPod(t, a, name, func(p runcPod) bool { return p.EphemeralStorage/node.MiB == mebibytes })
	}
}

func TestRuncNeverKillsACgroupThatIsNotTheContainersAlone(t *testing.T) {
	n := daemons.NewNode(t, node.Config{})
	n.WriteFile("/run/runc/broken/state.json", "{}")
	a := agenttest.Start(t, n, "--runtime=runc")
	spared := []*nodetest.Process{
		runcBundle{id: "one", cgroup: "/common"}.start(t, n),
		runcBundle{id: "two", cgroup: "/common"}.start(t, n),
		runcBundle{id: "host"}.start(t, n),
	}
	paused := runcBundle{id: "paused"}.start(t, n)
	a.AwaitPods("host", "one", "paused", "two")
	n.Start(node.Cmd("runc", "exec", "paused", "/programs/hog")).WaitOutput("holding")
	n.Run(node.Cmd("runc", "pause", "paused"))

	// No file of runc's changes with this, so only the last check before the kill can see it.
	procs := path.Join(n.CgroupRoot("memory"), "plain/host/cgroup.procs")
	spared = append(spared, n.Start(node.Shell("echo $$ >"+procs+"; exec hog")).WaitOutput("holding"))
	for _, name := range []string{"host", "one", "two"} {
		agenttest.WantExit(t, n.Start(node.Cmd("evictd", "evict", "--force", name)), 1)
	}
	agenttest.WantExit(t, n.Start(node.Cmd("evictd", "evict", "--grace-period=100ms", "paused")), 0)
	agenttest.WantExit(t, paused, 137)
	agenttest.WantUnharmed(t, spared...)
	a.WantEvicted("paused")
	agenttest.WantText(t, strings.Join(a.Status().Warnings, "\n"), "runc/one will not be evicted: it shares its cgroup /common", "runc/broken will not be evicted")
}

func TestRuncLeavesAnEnginesContainersToTheDockerRuntime(t *testing.T) {
	n := daemons.NewNode(t, node.Config{})
	docker, podman := daemons.StartDocker29(t, n, daemons.DockerConfig{}), daemons.StartPodman5(t, n, daemons.PodmanConfig{})
	docker.Run("--name", "web", "--label", "evictd/priority=7", daemons.HogImage)
	roots := "--runc-root=/run/runc,/run/docker/runtime-runc/moby"
	a := agenttest.Start(t, n, "--runtime=runc,docker", roots)
	a.AwaitPods("web")
	awaitRuncPod(t, a, "web", func(p runcPod) bool { return p.Runtime == "docker" && p.Priority == 7 })

	a = a.Restart("--runtime=runc,docker", roots, "--docker-endpoint=unix:///run/down.sock")
	awaitRuncPod(t, a, "web", func(p runcPod) bool { return p.Runtime == "runc" && p.Protected })
	agenttest.WantExit(t, n.Start(node.Cmd("evictd", "drain", "--force", "--timeout=500ms")), 1, "the runtime docker does not answer", "it is protected")

	podman.Run("--name", "other", "--rm", daemons.HogImage)
	a = a.Restart("--runtime=runc", roots)
	awaitRuncPod(t, a, "other", func(p runcPod) bool { return p.Protected })
	agenttest.WantText(t, strings.Join(a.Status().Warnings, "\n"), "runc/web will not be evicted: it is Docker's", "runc/other will not be evicted: it is Podman's")
	a.WantEvicted()
}
