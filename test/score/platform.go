package main

import "github.com/evictd/evictd/test/node"

type platformName string

const (
	docker     platformName = "docker"
	kubernetes platformName = "kubernetes"
)

var platformNames = []platformName{docker, kubernetes}

func (p platformName) title() string {
	if p == kubernetes {
		return "Kubernetes"
	}
	return "Docker"
}

// memory leaves about 1 GiB free on either, once the daemons and the innocents run.
func (p platformName) memory() int64 {
	if p == kubernetes {
		return 1280 * node.MiB
	}
	return 1216 * node.MiB
}

// platform runs workloads as an operator would who has never heard of evictd: with no labels and no limits.
type platform interface {
	// serve starts services, which the platform starts again whenever they end.
	serve(...workload)
	// launch starts jobs, which run once. It returns a check for each of whether it has ended, in whatever way.
	launch(...workload) (ended []func() bool)
	// installAgent starts evictd on the settings that ship for the platform.
	installAgent() (log func() string)
}

// workload is a container, or a pod of one.
type workload struct {
	name string
	args []string
	uid  int
	// directory is one of the node's disk, which the workload sees under the same name.
	directory string
	// request is for memory, on Kubernetes. Only databases have one.
	request string
}

// workDir is outside the node's disk, so that a job can say how it ended when that is full.
const workDir = "/run/score"

type mount struct {
	path     string
	readOnly bool
}

// mounts give a workload its programs, as there is no registry to pull an image from.
func (t *trial) mounts(w workload) (mounts []mount) {
	for _, path := range []string{"/usr", "/lib", "/lib64", "/bin", "/etc/passwd", node.ToolsDir} {
		if t.node.Exists(path) {
			mounts = append(mounts, mount{path, true})
		}
	}
	mounts = append(mounts, mount{path: workDir})
	if w.directory != "" {
		mounts = append(mounts, mount{path: w.directory})
	}
	return mounts
}
