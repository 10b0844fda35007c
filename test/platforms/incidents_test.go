//go:build daemons

package platforms

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/stats"
	"github.com/evictd/evictd/test/daemons"
	"github.com/evictd/evictd/test/node"
)

const (
	bystander = "bystander"
	// room is what a hog may take before it meets a threshold.
	room = 200 * node.MiB
)

// workload is a container, or a pod of one container, that runs the hog.
type workload struct {
	name, image string
	args        string
	// disposable means that its layer goes with it. Otherwise its platform would restart it.
	disposable bool
	// hostPath is mounted on /host, unless it is empty.
	hostPath string
}

// platform runs workloads in a guest.
type platform interface {
	start(g guest, w workload)
	// awaitDown waits until the platform itself reports a victim as down for good.
	awaitDown(g guest, w workload)
	// pull leaves an image on the node that no container uses.
	pull(g guest, image string)
	hasImage(g guest, image string) bool
	// agentLog returns the end of it, for a test that has failed.
	agentLog(g guest) (string, error)
}

// site is a platform on which the agent has been installed beside a bystander.
type site struct {
	guest
	platform platform
	// disk is the mount point of the platform's images and layers, and hostPath a directory on it.
	disk, hostPath string
	// rate is a hog's, and one that the emulated agent can outrun.
	rate string
	// cgroup is a regular expression for that of a container.
	cgroup string

	hogImage, bystanderPID string
	victims                []string
}

// startBystander starts what must outlive every incident. It has no request and no priority to save it.
func (s *site) startBystander() {
	s.Helper()
	s.hogImage = s.registry.Push(daemons.Image{Name: "hog:1"})
	s.platform.start(s.guest, workload{name: bystander, image: s.hogImage, args: "--memory 64Mi --disk 32Mi"})
	s.await(func() (err error) {
		s.bystanderPID, err = s.try(findHogs)
		return err
	})
	s.run(fmt.Sprintf("grep -Ex '0::%s' /proc/%s/cgroup || ! cat /proc/%[2]s/cgroup", s.cgroup, s.bystanderPID))
}

// findHogs leaves out those that hold a sandbox, which have no arguments.
const findHogs = "pgrep --full '^/bin/hog --'"

func (s *site) runIncidents() {
	s.awaitPod(bystander)
	s.incident("ImageCollection", (*site).imageCollection)
	s.incident("LayerHog", (*site).layerHog)
	s.incident("HostPathWriter", (*site).hostPathWriter)
	s.incident("MemoryHog", (*site).memoryHog)
}

// incident runs one on a calm node, and checks that it cost nobody but its victim.
func (s *site) incident(name string, happen func(*site)) {
	parent := s.T
	defer func() { s.T = parent }()
	s.Run(name, func(t *testing.T) {
		s.T = t
		defer s.describeFailure()
		s.run(fmt.Sprintf("rm -rf %s/ballast %s/*", s.disk, s.hostPath))
		s.awaitCalm()
		happen(s)

		var evicted []string
		for _, r := range s.history("evict") {
			evicted = append(evicted, r.Name)
		}
		if !slices.Equal(evicted, s.victims) {
			t.Errorf("evicted %q, want %q", evicted, s.victims)
		}
		s.want(s.bystanderPID, findHogs)
		s.want("oom_kill 0", "grep oom_kill /proc/vmstat")
		if warnings := s.status().Warnings; len(warnings) > 0 {
			t.Errorf("the agent warns: %q", warnings)
		}
	})
}

func (s *site) describeFailure() {
	if s.Failed() {
		s.Log(bodyOf(s.client().Get("http://guest/v1/status")))
		s.Log(s.platform.agentLog(s.guest))
	}
}

func (s *site) diskAvailable() int64 {
	s.Helper()
	return s.number("sync --file-system " + s.disk + "; echo $(($(stat --file-system --format='%a * %S' " + s.disk + ")))")
}

// fillDisk leaves this much above the agent's threshold, with a file that belongs to no pod.
func (s *site) fillDisk(above int64) (threshold int64) {
	s.Helper()
	threshold = s.status().threshold(s.run("stat --format=%Hd:%Ld " + s.disk))
	if threshold == 0 {
		s.Fatalf("the agent has no threshold on %s", s.disk)
	}
	s.run(fmt.Sprintf("fallocate --length %d %s/ballast", s.diskAvailable()-threshold-above, s.disk))
	return threshold
}

func (s *site) awaitDiskAbove(threshold int64) {
	s.Helper()
	s.await(func() error {
		if available := s.diskAvailable(); available < threshold {
			return fmt.Errorf("%s has %d bytes available, want %d", s.disk, available, threshold)
		}
		return nil
	})
}

// evict starts a hog, and returns the record of its eviction with its place in the ranking.
func (s *site) evict(w workload) (record, eviction.Rank) {
	s.Helper()
	w.image, s.victims = s.hogImage, append(s.victims, w.name)
	s.platform.start(s.guest, w)
	r := s.awaitRecord("evict", w.name)
	s.platform.awaitDown(s.guest, w)
	i := slices.IndexFunc(r.Reason.Ranking, func(rank eviction.Rank) bool { return rank.Name == w.name })
	if i < 0 || r.Reason.Available <= 0 {
		s.Fatalf("want it ranked, and evicted while something was left: %+v", r)
	}
	return r, r.Reason.Ranking[i]
}

func (s *site) imageCollection() {
	unused := s.registry.Push(daemons.Image{Name: "unused:1", Layers: []daemons.Layer{{Size: 24 * node.MiB}}})
	s.platform.pull(s.guest, unused)
	threshold := s.fillDisk(-8 * node.MiB)
	s.awaitRecord("remove-image", unused)
	s.awaitDiskAbove(threshold)
	if s.platform.hasImage(s.guest, unused) || !s.platform.hasImage(s.guest, s.hogImage) {
		s.Errorf("want %s gone, and %s still there", unused, s.hogImage)
	}
}

func (s *site) layerHog() {
	threshold := s.fillDisk(room)
	r, rank := s.evict(workload{name: "layer-hog", args: "--disk max --disk-rate " + s.rate, disposable: true})
	if rank.UsageByKind[stats.KindLayer] < room/2 {
		s.Errorf("want it evicted for its layer on %s: %+v", s.disk, r)
	}
	s.awaitDiskAbove(threshold)
}

func (s *site) hostPathWriter() {
	s.fillDisk(room)
	r, rank := s.evict(workload{name: "host-path-writer", args: "--dir /host --disk max --disk-rate " + s.rate, hostPath: s.hostPath})
	if rank.UsageByKind["elsewhere"] <= 0 {
		s.Errorf("want it evicted for what it wrote elsewhere on %s: %+v", s.disk, r)
	}
	if kept := s.number("du --summarize --block-size=1 " + s.hostPath + " | cut -f1"); kept < room/2 {
		s.Errorf("%s holds %d bytes, want the writer's file left alone", s.hostPath, kept)
	}
	if s.diskAvailable() == 0 {
		s.Error("the disk filled")
	}
}

func (s *site) memoryHog() {
	const signal = "memory.available"
	initial := s.number("echo $(($(grep MemAvailable /proc/meminfo | tr -dc 0-9) * 1024))") - s.status().threshold(signal) - room
	r, _ := s.evict(workload{name: "memory-hog", args: fmt.Sprintf("--ignore-term --memory max --memory-initial %d --memory-rate %s", initial, s.rate)})
	if !strings.Contains(strings.ToLower(r.Signal), "memory") {
		s.Errorf("want it evicted for memory: %+v", r)
	}
	s.awaitCalm()
}
