package config

import (
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/evictd/evictd/internal/runtime/cri"
	"github.com/evictd/evictd/internal/runtime/docker"
	"github.com/evictd/evictd/internal/runtime/kube"
	"github.com/evictd/evictd/internal/runtime/runc"
)

const (
	containerdSocket = "/run/containerd/containerd.sock"
	dockerSocket     = "/run/docker.sock"
	runcRoot         = "/run/runc"

	kubeletSocket = kubeletRootDir + "/pod-resources/kubelet.sock"
	// criTasks appears when containerd runs its first CRI sandbox.
	criTasks = "/run/containerd/io.containerd.runtime.v2.task/k8s.io"
	// podmanState means that the containers in runc's directory may be Podman's.
	podmanState = "/run/libpod"
	// rootlessHints keeps the warnings few on a host of many users.
	rootlessHints = 3
)

type daemonSocket struct{ daemon, path string }

var (
	criSockets    = []daemonSocket{{"containerd", containerdSocket}, {"containerd", "/run/k3s/containerd/containerd.sock"}, {"CRI-O", "/run/crio/crio.sock"}}
	dockerSockets = []daemonSocket{{"Docker", dockerSocket}, {"Podman", "/run/podman/podman.sock"}}
)

// runtimeHints names the flags for each runtime that the host seems to have and the settings
// leave out. It connects to nothing, as only a named runtime may be contacted.
func (s *Settings) runtimeHints(root fs.FS) (hints []string) {
	exists := func(path string) bool {
		_, err := fs.Stat(root, path[1:])
		return err == nil
	}
	hint := func(found daemonSocket, runtime, endpointFlag string) {
		var runtimeFlag string
		if !s.Uses(runtime) {
			// The flag replaces the list, so it repeats the present runtimes.
			runtimeFlag = " --runtime=" + strings.Join(s.Runtimes, ",") + "," + runtime
		}
		hints = append(hints, fmt.Sprintf("%s is at %s, but its containers are never evicted; to hand them over, add%s%s",
			found.daemon, found.path, runtimeFlag, endpointFlag))
	}

	// The agent follows one CRI runtime, and the kubelet's pods only through the kubernetes one.
	name := cri.Name
	if exists(kubeletSocket) || s.Uses(kube.Name) {
		name = kube.Name
	}
	for _, found := range criSockets {
		servesOnlyDocker := found.path == containerdSocket && exists(dockerSocket) && !exists(criTasks)
		switch {
		case s.Uses(name) && exists(s.CRISocket), servesOnlyDocker, !exists(found.path):
		case samePlace(found.path, s.CRISocket):
			hint(found, name, "")
		default:
			hint(found, name, " --container-runtime-endpoint=unix://"+found.path)
		}
	}

	var endpoints []string
	if s.Uses(docker.Name) {
		endpoints = slices.DeleteFunc(slices.Clone(s.DockerSockets), func(path string) bool { return !exists(path) })
	}
	for _, found := range slices.Concat(dockerSockets, rootlessSockets(root)) {
		// podman-docker makes the one socket a link to the other.
		if !exists(found.path) || slices.ContainsFunc(endpoints, func(path string) bool { return sameSocket(root, path, found.path) }) {
			continue
		}
		if endpoints = append(endpoints, found.path); slices.Equal(endpoints, s.DockerSockets) {
			hint(found, docker.Name, "")
		} else {
			hint(found, docker.Name, " --docker-endpoint=unix://"+strings.Join(endpoints, ",unix://"))
		}
	}

	// BuildKit's steps and Podman's containers have their state there too.
	if containers, _ := fs.ReadDir(root, runcRoot[1:]); len(containers) > 0 && !s.Uses(runc.Name) && !s.Uses(docker.Name) && !exists(podmanState) {
		hint(daemonSocket{"runc", runcRoot}, runc.Name, "")
	}
	return hints
}

// rootlessSockets are only ever pointed out. Their users decide what they say, so trusting one is the operator's choice.
func rootlessSockets(root fs.FS) (sockets []daemonSocket) {
	paths, _ := fs.Glob(root, docker.UserRuntimeDirs[1:]+"[1-9]*/podman/podman.sock") // The pattern is valid.
	for _, path := range paths[:min(len(paths), rootlessHints)] {
		sockets = append(sockets, daemonSocket{"Rootless Podman", "/" + path})
	}
	return sockets
}

func sameSocket(root fs.FS, a, b string) bool {
	first, errFirst := fs.Stat(root, a[1:])
	second, errSecond := fs.Stat(root, b[1:])
	return samePlace(a, b) || errFirst == nil && errSecond == nil && os.SameFile(first, second)
}

// samePlace allows for /var/run, which is a link to /run.
func samePlace(a, b string) bool {
	return strings.Replace(a, "/var/run/", "/run/", 1) == strings.Replace(b, "/var/run/", "/run/", 1)
}
