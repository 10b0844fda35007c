//go:build guest

package service

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	cri "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/evictd/evictd/test/daemons"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

// sharedTools is where test/vm/run puts containerd and runc.
const sharedTools = "/share/tools"

// One image serves the sandboxes too, as unpacking is slow under emulation.
const containerdConfig = `version = 3
[plugins."io.containerd.cri.v1.images".pinned_images]
sandbox = "` + daemons.HogImage + `"
[plugins."io.containerd.cri.v1.runtime"]
disable_apparmor = true
[plugins."io.containerd.cri.v1.runtime".containerd.runtimes.runc.options]
SystemdCgroup = true
`

// startContainerd runs containerd as a unit of the guest. Only the Try methods of the result work.
func (s installed) startContainerd() *daemons.Containerd {
	s.Helper()
	run(s.T, "modprobe", "overlay")
	s.write("/etc/hosts", "127.0.0.1 localhost\n") // containerd copies it, and the guest has none.
	run(s.T, "cp", sharedTools+"/containerd", sharedTools+"/containerd-shim-runc-v2", sharedTools+"/runc", "/usr/local/bin/")
	s.write("/etc/containerd/config.toml", containerdConfig)
	run(s.T, "systemd-run", "--quiet", "--collect", "--unit=containerd", "--service-type=notify", "--property=Delegate=yes", "containerd")
	s.Cleanup(func() { s.systemctl("stop", "containerd.service", "pods.slice") })

	archive, _ := daemons.Image{Name: daemons.HogImage}.Archive(s)
	load := exec.Command(sharedTools+"/ctr", "--namespace=k8s.io", "images", "import", "--local", "-")
	load.Stdin = bytes.NewReader(archive)
	if output, err := load.CombinedOutput(); err != nil {
		s.Fatalf("import an image: %v\n%s", err, output)
	}
	conn, err := grpc.NewClient("unix://"+daemons.ContainerdSocket, grpc.WithTransportCredentials(insecure.NewCredentials()))
	nodetest.Check(s, err)
	s.Cleanup(func() { _ = conn.Close() })
	c := &daemons.Containerd{Runtime: cri.NewRuntimeServiceClient(conn), Images: cri.NewImageServiceClient(conn)}
	nodetest.Eventually(s, func() error {
		reply, err := c.Images.ListImages(context.Background(), &cri.ListImagesRequest{})
		if len(reply.GetImages()) == 0 {
			return fmt.Errorf("CRI lists no image: %w", err)
		}
		return nil
	})
	return c
}

func TestCRIWithTheSystemdCgroupDriver(t *testing.T) {
	installed{T: t}.write("/etc/evictd/conf.d/base.yaml", "runtime: [cri]\nnriGate: true")
	s := install(t)
	c := s.startContainerd()
	start := func(name string, args ...string) (id, log string) {
		sandbox, err := c.TryRunPod(daemons.Pod{
			Name: name, CgroupParent: "pods.slice", Labels: map[string]string{"evictd/disposable": "true"}, Containers: []daemons.Container{{Args: args}},
		})
		nodetest.Check(t, err)
		log = sandbox.Config.GetLogDirectory() + "/main/0.log"
		s.await("holding", func() string { return s.read(log) })
		return sandbox.Containers[0], log
	}
	bystander, bystanderLog := start("bystander")
	hog, hogLog := start("hog", "--memory", "256Mi", "--disk", "8Mi")
	s.wantPaths(true, "/sys/fs/cgroup/pods.slice/cri-containerd-"+hog+".scope")
	s.awaitPods("bystander", "hog")
	nodetest.Eventually(t, func() error {
		summary, err := s.get("/stats/summary")
		if used := s.status().Pods[1].EphemeralStorage; err != nil || used == nil || *used < 8*node.MiB {
			return fmt.Errorf("the writable layer is not charged: %s, %w", summary, err)
		}
		return nil
	})

	s.reload("evictionHard: {memory.available: %d}", s.shortOfMemory())
	if record := s.awaitEvictions("hog"); record.Signal != "memory.available" {
		t.Errorf("the hog went for %s", record.Signal)
	}
	nodetest.Eventually(t, func() error {
		reply, err := c.Runtime.ListContainers(context.Background(), &cri.ListContainersRequest{})
		if left := reply.GetContainers(); len(left) != 1 || left[0].GetId() != bystander || left[0].GetState() != cri.ContainerState_CONTAINER_RUNNING {
			return fmt.Errorf("want the bystander alone and running, got %v, %w", left, err)
		}
		return nil
	})
	s.wantPaths(false, hogLog)
	s.wantPaths(true, bystanderLog)

	// The condition outlasts the eviction by the transition period.
	if _, err := c.TryRunPod(daemons.Pod{Name: "newcomer", CgroupParent: "pods.slice"}); err == nil || !strings.Contains(err.Error(), "MemoryPressure") {
		t.Errorf("want a refusal for MemoryPressure, got %v", err)
	}
}
