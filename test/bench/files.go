package main

import (
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
	corev1 "k8s.io/api/core/v1"

	"github.com/evictd/evictd/internal/sys/dirtree"
	"github.com/evictd/evictd/test/daemons"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

const filesPerDirectory = 1000

// newFileNode makes a node whose disk has room for so many files, and for a race.
func newFileNode(j *job, files int) *nodetest.Node {
	size := threshold + kubeletRoom + (j.HogMiB+512)*node.MiB + int64(files)*400
	// Enough are left to keep clear of the default threshold for inodes.
	inodes := int64(files+files/10) + 50_000
	return daemons.NewNode(j, node.Config{Memory: 4 * node.GiB, Disks: []node.Disk{{Size: size, Inodes: inodes}}})
}

// plant makes a tree of files, of which one in five hundred has a block. They stay in the
// kernel's caches, which are charged to no pod.
func plant(n *nodetest.Node, top string, files int) error {
	return n.Do(func() error {
		for first := 0; first < files; first += filesPerDirectory {
			dir := fmt.Sprintf("%s/%d", top, first)
			if err := os.MkdirAll(dir, 0o755); err != nil {
				return err
			}
			err := os.Chdir(dir) // The thread's own, as it has the node's mounts.
			for i := first; err == nil && i < min(first+filesPerDirectory, files); i++ {
				if i%500 == 0 {
					err = os.WriteFile(strconv.Itoa(i), []byte("data"), 0o644)
				} else {
					err = unix.Mknod(strconv.Itoa(i), unix.S_IFREG|0o644, 0)
				}
			}
			if err != nil {
				return fmt.Errorf("fill %s: %w", dir, err)
			}
		}
		return nil
	})
}

// measureFiles times disk evictions beside five more pods, which share the files. Those are
// made once, and are moved from the agent's pods to the kubelet's.
func measureFiles(j *job) {
	const holders = 5
	n := newFileNode(j, j.Files)
	store := func(i int) string { return fmt.Sprint("/var/lib/files-", i) }
	move := func(j *job, from, to string) { j.check(n.Do(func() error { return os.Rename(from, to) })) }
	var planting sync.WaitGroup
	failures := make([]error, holders)
	for i := range holders {
		planting.Go(func() { failures[i] = plant(n, store(i), j.Files/holders) })
	}
	planting.Wait()
	j.check(errors.Join(failures...))
	n.Run(node.Cmd("sync", "--file-system", "/var/lib"))
	j.Logf("the files are made")

	j.do(evictd, func(j *job) {
		a := arenaOn(j, n, disk)
		p := a.enterAgent()
		j.Cleanup(func() {
			a.removeBallast()
			p.dismiss()
		})
		for i := range holders {
			name := fmt.Sprint("holder-", i)
			holder := p.launch(name, 0).WaitOutput("holding")
			scratch := p.agent.Scratch(name) + "/files"
			move(j, store(i), scratch)
			j.Cleanup(func() {
				if !holder.Running() {
					j.Fatalf("%s was evicted", name)
				}
				move(j, scratch, store(i))
				holder.Signal(unix.SIGTERM)
			})
		}
		a.timeReaction(amongFiles+by+evictd, j.Trials, true)
	})
	j.do(kubelet, func(j *job) {
		a := arenaOn(j, n, disk)
		p := a.enterKubelet(false)
		for i := range holders {
			pod := p.newBystander("holder")
			pod.Spec.Volumes = []corev1.Volume{{Name: "files", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}}
			pod.Spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "files", MountPath: "/files"}}
			name := p.launch(pod, "holding")
			p.cluster.Get(&pod, "pod", name)
			files := fmt.Sprintf("/var/lib/kubelet/pods/%s/volumes/kubernetes.io~empty-dir/files/files", pod.UID)
			move(j, store(i), files)
			j.Cleanup(func() {
				if p.status(name).Phase != corev1.PodRunning {
					j.Errorf("%s was evicted", name)
				}
			})
		}
		a.timeReaction(amongFiles+by+kubelet, j.SlowTrials, true)
	})
}

// measureSizing sizes one tree with the agent's code and with du, in turns.
func measureSizing(j *job) {
	const top, rounds = "/var/lib/files", 7
	n := newFileNode(j, j.Files/5)
	j.check(plant(n, top, j.Files/5))
	n.Run(node.Cmd("sync", "--file-system", "/var/lib"))
	timed := func(name string, size func() (int64, error)) int64 {
		began := time.Now()
		bytes, err := size()
		j.check(err)
		j.addFigure(sizingTime+by+name, milliseconds(time.Since(began)))
		return bytes
	}
	var difference float64
	for range rounds {
		ours := timed(evictd, func() (int64, error) { return sizeAsTheAgent(j, n, top) })
		theirs := timed(du, func() (int64, error) { return sizeWithDu(n, top) })
		difference = max(difference, math.Abs(float64(ours-theirs)))
	}
	j.addFigure(sizingDifference, difference)
}

func sizeAsTheAgent(j *job, n *nodetest.Node, path string) (int64, error) {
	var fd int
	var stat unix.Stat_t
	if err := n.Do(func() (err error) {
		fd, stat, err = dirtree.Open(path)
		return err
	}); err != nil {
		return 0, err
	}
	defer unix.Close(fd)
	var sizer dirtree.Sizer
	size, err := sizer.Size(j.Context(), fd, &stat)
	return size.Bytes, err
}

// sizeWithDu starts du directly, so that its time holds nothing of the harness.
func sizeWithDu(n *nodetest.Node, path string) (bytes int64, err error) {
	err = n.Do(func() error {
		output, err := exec.Command("du", "-sx", "-B1", path).Output()
		if err == nil {
			number, _, _ := strings.Cut(string(output), "\t")
			bytes, err = strconv.ParseInt(number, 10, 64)
		}
		return err
	})
	return bytes, err
}
