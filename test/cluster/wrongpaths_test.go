//go:build daemons

package cluster

import (
	"bytes"
	"errors"
	"fmt"
	"path"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/daemons"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

const foreignSocket, foreignImage = "/run/foreign/containerd.sock", "localhost/foreign:1"

// startForeignRuntime starts a containerd that no kubelet uses, with one image. It returns a way to list the images.
func (f *fixture) startForeignRuntime() (images func() string, stop func()) {
	f.Node.WriteFile("/run/foreign/config.toml", f.Node.ReadFile(daemons.ContainerdConfigFile)+"[plugins.\"io.containerd.nri.v1.nri\"]\ndisable = true\n")
	foreign := f.Node.Start(node.Cmd("containerd", "--config=/run/foreign/config.toml", "--address="+foreignSocket, "--root=/var/lib/foreign", "--state=/run/foreign"))
	foreign.WaitOutput("containerd successfully booted")
	ctr := func(args ...string) node.Command {
		return node.Cmd(append([]string{"ctr", "--address=" + foreignSocket, "--namespace=k8s.io", "images"}, args...)...)
	}
	archive, _ := daemons.Image{Name: foreignImage, Layers: []daemons.Layer{{Size: 4 * node.MiB}}}.Archive(f.t)
	load := ctr("import", "--local", "-")
	load.Stdin = bytes.NewReader(archive)
	f.Node.Run(load)
	return func() string { return f.Node.Run(ctr("list", "--quiet")) }, func() { foreign.Signal(syscall.SIGKILL); foreign.Wait() }
}

// startMisplaced starts an agent, and waits until it gives the reason wherever an operator would look.
func (f *fixture) startMisplaced(reason string, flags []string) *agenttest.Agent {
	f.t.Helper()
	if f.agent != nil {
		f.agent.Stop()
	}
	f.agent = agenttest.StartUnready(f.t, f.Node, flags...)
	nodetest.Eventually(f.t, func() error {
		_, unready := f.agent.Get("/readyz")
		for _, text := range []string{fmt.Sprint(unready), strings.Join(f.agent.Status().Warnings, "\n"), f.agent.Stderr()} {
			if !strings.Contains(text, reason) {
				return fmt.Errorf("%q is not in: %s", reason, text)
			}
		}
		agenttest.WantText(f.t, unready.Error(), "503")
		return nil
	})
	return f.agent
}

// awaitStorage waits until the agent is ready, and sees that the pods hold the bytes.
func (f *fixture) awaitStorage(want int64) {
	f.t.Helper()
	nodetest.Eventually(f.t, func() error {
		var held int64
		for _, p := range f.agent.Status().Pods {
			if p.EphemeralStorage != nil {
				held += *p.EphemeralStorage
			}
		}
		if held < want {
			return fmt.Errorf("the pods hold %d bytes, want %d", held, want)
		}
		_, err := f.agent.Get("/readyz")
		return err
	})
}

func wrongPathsEvictNobodyForDisk(t *testing.T, f *fixture) {
	foreignImages, stopForeign := f.startForeignRuntime()
	defer stopForeign()
	// Without the kubelet's directory the idle pod seems the largest, and its eviction enough.
	f.create(hogPod("idle", "--disk 64Mi"), hogPod("unseen", "--dir /scratch --disk 128Mi"), hogPod("leaker", "--memory 256Mi --memory-rate "+agenttest.Pace(128*node.MiB)+onCue))
	for _, name := range []string{"idle", "unseen", "leaker"} {
		f.WaitReady(name)
	}
	flags := func(more ...string) []string {
		return followingFlags(f.kubeconfig, append(more, "--minimum-image-ttl-duration=0s", "--image-gc-high-threshold=100")...)
	}
	// The link to the kubelet's socket is no reason for an alarm.
	f.agent = agenttest.Start(t, f.Node, flags()...)
	f.awaitStorage(192 * node.MiB)
	disk := f.diskThreshold(-32 * node.MiB)
	thresholds := "--eviction-hard=" + disk + "," + f.podMemoryThreshold(128*node.MiB)

	const dropIn = "/run/agent.d/socket.yaml"
	f.Node.WriteFile(dropIn, "containerRuntimeEndpoint: "+foreignSocket+"\nevictionHard: {"+strings.Replace(disk, "<", ": ", 1)+"}")
	a := f.startMisplaced("CRI socket", flags("--config-dir="+path.Dir(dropIn)))
	a.KeepsSparing(2 * time.Second)
	agenttest.WantText(t, foreignImages(), foreignImage)
	// It moves to the kubelet's runtime with no restart, and sees the layers there.
	f.Node.WriteFile(dropIn, "")
	a.Signal(syscall.SIGHUP)
	f.awaitStorage(192 * node.MiB)

	// With the kubelet down nothing can be learned, and the pods alone tell.
	f.Kubelet.Stop()
	f.startMisplaced("has no sandbox of the running pod default/idle", flags(thresholds, "--root-dir="+movedRoot, "--container-runtime-endpoint="+foreignSocket))
	a = f.startMisplaced("has no directory of the running pod default/idle", flags(thresholds))
	agenttest.WantText(t, strings.Join(a.Status().Warnings, "\n"), "cannot tell whether the kubelet's settings")
	f.giveCue()
	a.AwaitSparing(func() error {
		if len(a.Evicted()) == 0 {
			return errors.New("nobody was evicted for memory")
		}
		return nil
	}, "leaker")
	a.KeepsSparing(time.Second, "leaker")
	if _, err := a.Get("/healthz"); err != nil || strings.Contains(f.standing(), "disk-pressure") {
		t.Errorf("want the agent alive, and no taint for a disk that it cannot judge: %v, %s", err, f.standing())
	}

	f.Kubelet.Restart()
	a.AwaitSparing(func() error {
		if _, err := a.Get("/readyz"); err != nil || len(a.Evicted()) < 2 {
			return fmt.Errorf("want it ready, and the writer evicted: %v", err) //nolint:errorlint // It may be nil.
		}
		return nil
	}, "leaker", "unseen")
	f.wantUntouched("idle")
	agenttest.WantText(t, foreignImages(), foreignImage)
}
